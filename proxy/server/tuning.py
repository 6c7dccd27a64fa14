"""Sets the interpreter up for relaying. Only `serve` calls it: it changes the whole process."""

import ctypes
import sys
from contextlib import suppress

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def tune() -> None:
    # Heavy work runs on threads, and streams should get their turn between its steps.
    sys.setswitchinterval(0.001)
    # glibc hands a large buffer back to the kernel at once, and the next body then faults in every page again.
    with suppress(OSError, AttributeError, TypeError):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 16 << 20)
        mallopt(_M_TRIM_THRESHOLD, 32 << 20)
        mallopt(_M_TOP_PAD, 4 << 20)
