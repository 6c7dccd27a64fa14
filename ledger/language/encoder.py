"""Runs the reader's two networks, small BERT encoders with one row of outputs for each token.

One reads a turn, and the other an earlier statement beside a turn.

NumPy does the arithmetic, on weights that are mapped from their files for each run. ONNX Runtime is a little
faster, but holds about 100 MB for as long as the proxy runs.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from ledger.caching import memoised
from ledger.language.odds import Row
from ledger.language.tokens import Token, Tokenizer

MODEL = files("ledger.language") / "model"
_HEADS = 12

Matrix = NDArray[np.float32]


class Encoder:
    def __init__(self) -> None:
        # It runs beside the relay, which must keep the other cores.
        threadpool_limits(1)
        self.tokenizer = Tokenizer((MODEL / "vocabulary.model").read_bytes())

    def run(self, network: Literal["turns", "pairs"], tokens: Sequence[Token]) -> list[Row]:
        """The log-odds of `Odds` and then of `Relation`, for each token."""
        rows: list[Row] = _outputs(
            network, np.array([token[:2] for token in tokens], np.int32).tobytes()
        ).tolist()
        return rows


@cache
def encoder() -> Encoder:
    return Encoder()


# People type "continue" and "yes" all day.
@memoised(1 << 20, weight=8)
def _outputs(name: str, tokens: bytes) -> Matrix:
    ids, roles = np.frombuffer(tokens, np.int32).reshape(-1, 2).T
    network = np.load(str(MODEL / f"{name}.npy"), mmap_mode="r").view(np.ndarray)[0]
    words = np.load(str(MODEL / "embeddings.npy"), mmap_mode="r")[ids] * network["step"]
    hidden = _norm(words + network["positions"][: len(ids)], network["norm"])
    for layer in network["layers"]:
        hidden += layer["roles"][roles]
        attended = _dense(_attend(_dense(hidden, layer["attention"])), layer["merge"])
        hidden = _norm(hidden + attended, layer["attention_norm"])
        hidden = _norm(hidden + _dense(_gelu(_dense(hidden, layer["widen"])), layer["narrow"]), layer["norm"])
    return _dense(hidden, network["head"])


def _dense(values: Matrix, weights: Any) -> Matrix:
    result: Matrix = values @ weights["weight"].astype(np.float32) * weights["scale"] + weights["bias"]
    return result


def _norm(values: Matrix, weights: Any) -> Matrix:
    centred = values - values.mean(-1, keepdims=True)
    spread = np.sqrt((centred * centred).mean(-1, keepdims=True) + 1e-12)
    result: Matrix = centred / spread * weights["weight"] + weights["bias"]
    return result


def _gelu(values: Matrix) -> Matrix:
    result: Matrix = 0.5 * values * (1 + np.tanh(0.7978846 * values * (1 + 0.044715 * values * values)))
    return result


def _attend(projected: Matrix) -> Matrix:
    queries, keys, values = projected.reshape(len(projected), 3, _HEADS, -1).transpose(1, 2, 0, 3)
    shares = queries @ keys.transpose(0, 2, 1) * queries.shape[-1] ** -0.5
    shares -= shares.max(-1, keepdims=True)
    np.exp(shares, out=shares)
    result: Matrix = shares @ values / shares.sum(-1, keepdims=True)
    return result.transpose(1, 0, 2).reshape(len(projected), -1)
