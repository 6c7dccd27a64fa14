"""Word vectors from a multilingual encoder, so that the ranker knows words it never trained on."""

import json
import re
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from ledger.language.cutting.cues import CJK
from ledger.language.ranking.features import tokens

TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH_WORDS = "google-bert/bert-base-uncased"
DIMENSIONS = 128


def common_words():
    """The commonest words of each script, by the frequency order of two public tokenizers."""
    pieces = json.loads(AutoTokenizer.from_pretrained(TEACHER).backend_tokenizer.to_str())["model"]["vocab"]
    ordered = [piece for piece, _ in sorted(pieces, key=lambda entry: -entry[1])]

    def commonest(pattern, count):
        words = (found[1].lower() for piece in ordered if (found := re.fullmatch(pattern, piece)))
        return list(dict.fromkeys(words))[:count]

    english = AutoTokenizer.from_pretrained(ENGLISH_WORDS).get_vocab()
    return sorted(
        {word for word, rank in english.items() if re.fullmatch("[a-z]+", word) and rank < 26_000}
        | set(commonest("▁?([\u4e00-\u9fff]{1,4})", 15_000))
        | set(commonest(f"▁?((?=.*[\u3040-\u30ff\uac00-\ud7af])[{CJK}]{{1,4}})", 3_000))
        | set(commonest("▁([A-Za-zÀ-ÿ]{2,})", 9_000))
        | set(commonest("▁([А-яё]+)", 2_500))
    )


def embed(texts, cache: Path):
    """The teacher's vector for each text. Those computed before are read from `cache`."""
    known = {}
    if cache.exists():
        with np.load(cache) as saved:
            known = dict(zip(json.loads(saved["texts"].tobytes()), saved["vectors"], strict=True))
    if missing := sorted(set(texts) - known.keys()):
        tokenizer, model = AutoTokenizer.from_pretrained(TEACHER), AutoModel.from_pretrained(TEACHER).eval()
        missing.sort(key=lambda text: len(tokenizer.tokenize(text)))
        with torch.inference_mode():
            for first in range(0, len(missing), 256):
                chunk = missing[first : first + 256]
                batch = tokenizer(chunk, padding=True, truncation=True, max_length=64, return_tensors="pt")
                mask = batch["attention_mask"][..., None]
                pooled = (model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)
                known.update(zip(chunk, pooled.numpy().astype(np.float16), strict=True))
        names = np.frombuffer(json.dumps(list(known)).encode(), np.uint8)
        np.savez(cache, texts=names, vectors=np.stack(list(known.values())))
    return np.stack([known[text] for text in texts]).astype(np.float32)


def word_vectors(turns, cache: Path):
    """A short unit vector for each common word and each word of the turns. No label is involved."""
    cache.mkdir(parents=True, exist_ok=True)
    common = set(common_words())
    words = sorted(common | {word for turn in turns for word in tokens(turn.text, common)})
    vectors = embed(words, cache / "teacher.npz")
    vectors = unit(vectors - vectors.mean(0))
    reduced = vectors @ np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -DIMENSIONS:]
    # Half-way whitening: the leading directions tell mostly the script and the word's length.
    return dict(zip(words, unit(reduced / np.sqrt(reduced.std(0))), strict=True))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
