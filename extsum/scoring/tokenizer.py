"""Sentences to token ids. Imports no torch, so that preprocessing workers start quickly."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import tokenizers

from extsum.common.chunks import by_budget
from extsum.scoring.passage import Tokens
from extsum.scoring.saved import TOKENIZER_FILE, opening
from extsum.text.ngrams import solid_counts

_Row = tuple[list[int], list[int]]  # a sentence's ids, and the offsets where they end
_SURROGATE = re.compile("[\ud800-\udfff]")


class Tokenizer:
    def __init__(self, definition: str) -> None:
        """`definition` is the content of a tokenizer.json."""
        self.definition = definition
        self._backend = backend = tokenizers.Tokenizer.from_str(definition)
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # "[SEP]" in a document is ordinary text
        self.size = backend.get_vocab_size()

        probe = backend.encode("a")
        inner = [i for i, special in enumerate(probe.special_tokens_mask) if not special]
        self.prefix, self.suffix = probe.ids[: inner[0]], probe.ids[inner[-1] + 1 :]
        # A SentencePiece vocabulary holds "</s>" as a piece too, which the setting above misses.
        specials = {
            i: t.content for i, t in backend.get_added_tokens_decoder().items() if t.special
        }
        self._reserved = {i for i, text in specials.items() if "unk" not in text.lower()}

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Tokenizer, (self.definition,)

    def _rows(self, sentences: list[str], with_ends: bool) -> list[_Row]:
        if not with_ends:
            encodings = self._backend.encode_batch_fast(sentences, add_special_tokens=False)
            return [(encoding.ids, []) for encoding in encodings]
        encodings = self._backend.encode_batch(sentences, add_special_tokens=False)
        return [(encoding.ids, [end for _, end in encoding.offsets]) for encoding in encodings]

    def encode(self, documents: Sequence[Sequence[str]], with_ends: bool = False) -> list[Tokens]:
        texts, words = [], []
        for sentence in chain.from_iterable(documents):
            parts = (sentence if sentence.isascii() else _SURROGATE.sub(" ", sentence)).split()
            # The leading space gives byte-level tokenizers the tokens of running text.
            texts.append(" " + " ".join(parts) if parts else "")
            words.append(len(parts))
        # In runs, because an encoding takes far more memory than its ids.
        runs = by_budget(filter(None, texts), len, 500_000)
        found = chain.from_iterable(self._rows(run, with_ends) for run in runs)
        counts, encoded, start = np.array(words, np.int32), [], 0
        for document in documents:
            span = slice(start, start + len(document))
            own = texts[span]
            rows = [next(found) if text else ([], []) for text in own]
            if not self._reserved.isdisjoint(chain.from_iterable(ids for ids, _ in rows)):
                own = [re.sub(r"[<\[]", r"\g<0> ", text) for text in own]
                rows = self._rows(own, with_ends)
            ids = np.fromiter(chain.from_iterable(ids for ids, _ in rows), np.int32)
            lengths = np.array([len(ids) for ids, _ in rows], np.int32)
            ends = _solid_ends(own, rows, lengths) if with_ends else None
            encoded.append(Tokens(ids, lengths, counts[span], ends))
            start = span.stop
        return encoded


def _solid_ends(texts: list[str], rows: list[_Row], lengths: np.ndarray) -> np.ndarray:
    starts = np.cumsum([0, *map(len, texts)])[:-1].repeat(lengths)
    ends = np.fromiter(chain.from_iterable(ends for _, ends in rows), np.int64)
    counts = solid_counts("".join(texts))
    return counts.take(starts + ends) - counts.take(starts)


def load_tokenizer(folder: Path) -> Tokenizer:
    with opening(folder / TOKENIZER_FILE) as path:
        return Tokenizer(path.read_text(encoding="utf-8"))
