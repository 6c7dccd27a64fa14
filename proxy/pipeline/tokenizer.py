"""Counts a pin's tokens with tiktoken, once that is worth its price.

The vocabulary takes a download with no timeout and about 80 MB of memory. A pin far below its budget needs
neither, so it is loaded, in the background, only when a pin first comes near.
"""

import threading

from proxy.log import log
from rewriters.pins.render import Counter

ENCODING = "o200k_base"
_NEAR = 0.4


def load() -> Counter:
    import tiktoken

    encoding = tiktoken.get_encoding(ENCODING)
    return lambda text: len(encoding.encode_ordinary(text))


class Tokenizer:
    def __init__(self, *, enabled: bool) -> None:
        self.count: Counter | None = None
        self._waiting = enabled

    def saw(self, tokens: int, budget: int) -> None:
        if self._waiting and tokens >= _NEAR * budget:
            self._waiting = False
            threading.Thread(target=self._load, name="tokenizer", daemon=True).start()

    def _load(self) -> None:
        try:
            self.count = load()
        except Exception as error:
            log.info(
                "tiktoken's vocabulary is not available (%s), so pin sizes stay estimates.",
                type(error).__name__,
            )
