"""A coverage-guided run: python -m tests.fuzz TARGET [libFuzzer's flags]"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ledger", "rewriters", "proxy.relay"]):
    from tests.fuzz.targets import SEEDS, TARGETS

name, *flags = sys.argv[1:]
corpus = Path(tempfile.mkdtemp(prefix="standfast-fuzz-"))
for number, seed in enumerate(SEEDS[name]):
    (corpus / str(number)).write_bytes(seed)
atheris.Setup([sys.argv[0], str(corpus), f"-artifact_prefix={corpus}/", "-timeout=10", *flags], TARGETS[name])
atheris.Fuzz()
