"""Writes all that `fit` needs to a folder: python -m tests.training.prepare FOLDER

The base model's vocabulary has 250,000 pieces for a hundred languages. Cut to those that matter here, it
makes the reader small enough to ship.
"""

import json
import lzma
import pickle
import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

from ledger.language.tokens import Tokenizer
from tests.training import corpus, examples

BASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
COMMONEST = {
    "[A-Za-zÀ-ɏḀ-ỿ'’]+": 22_000,
    "[\u4e00-\u9fff]+": 8_000,
    "[\u3040-\u30ff\u4e00-\u9fff]*[\u3040-\u30ff][\u3040-\u30ff\u4e00-\u9fff]*": 2_500,
    "[\uac00-\ud7af]+": 2_200,
    "[Ѐ-ӿ]+": 4_000,
    ".": 3_500,
}
_SPECIAL = 3
_LONGEST_PAIR = 64
_EMBEDDINGS = "embeddings.word_embeddings.weight"


def pruned_vocabulary(texts):
    """The commonest pieces of each script, and those of the texts. Also their rows in the base model."""
    model = sentencepiece_model_pb2.ModelProto.FromString(
        Path(hf_hub_download(BASE, "sentencepiece.bpe.model")).read_bytes()
    )
    whole = SentencePieceProcessor(model_proto=model.SerializeToString())
    used = Counter(number for text in texts for number in set(whole.encode(text.encode(errors="replace"))))
    kept = {*range(_SPECIAL), *(number for number, count in used.items() if count > 1)}
    ranked = sorted(range(_SPECIAL, len(model.pieces)), key=lambda number: -model.pieces[number].score)
    for pattern, count in COMMONEST.items():
        kept.update([n for n in ranked if re.fullmatch(f"▁?(?:{pattern})", model.pieces[n].piece)][:count])
    pieces = [model.pieces[number] for number in sorted(kept)]
    del model.pieces[:]
    model.pieces.extend(pieces)
    # The base model puts four marks of its own, in another order, ahead of the pieces.
    return model.SerializeToString(), [3, 0, 2, *(number + 1 for number in sorted(kept)[_SPECIAL:])]


def bytes_of(matrix):
    """Rows as signed bytes, and each row's scale."""
    scale = np.abs(matrix).max(1, keepdims=True) / 127
    return np.round(matrix / scale).astype(np.int8), scale


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    real = corpus.real_sessions("training")
    written = corpus.written_turns()
    cases = [case for case in corpus.revision_cases() if case.source not in corpus.HELD_OUT_REVISIONS]
    turns = [*written, *(turn for one in (*real, *cases) for turn in one.turns)]
    vocabulary, rows = pruned_vocabulary([turn.text[:2000] for turn in turns])
    (folder / "vocabulary.model").write_bytes(vocabulary)

    weights = load_file(hf_hub_download(BASE, "model.safetensors"))
    table = weights.pop(_EMBEDDINGS)[rows]
    step = np.quantile(np.abs(table), 0.99999) / 127
    np.save(folder / "embeddings.npy", np.clip(np.round(table / step), -127, 127).astype(np.int8))
    packed = {
        name: bytes_of(value) if "encoder" in name and value.ndim == 2 else value
        for name, value in weights.items()
    }
    config = json.loads(Path(hf_hub_download(BASE, "config.json")).read_text())
    (folder / "base.pickle").write_bytes(pickle.dumps((config, packed, float(step))))

    tokenizer = Tokenizer(vocabulary)
    sources = ((examples.of_real, real), (examples.of_written, written), (examples.of_revision, cases))
    found = [example for make, items in sources for item in items for example in make(tokenizer, item)]
    pairs = [one for one in found if "pair" in one["source"] and len(one["ids"]) <= _LONGEST_PAIR]
    pairs += examples.of_strangers(tokenizer, cases)
    for name, own in (("turns", found), ("pairs", pairs)):
        (folder / f"{name}.xz").write_bytes(lzma.compress(pickle.dumps(own), preset=2))
    print(f"{len(rows):,} pieces; examples: {dict(Counter(example['source'] for example in found))}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
