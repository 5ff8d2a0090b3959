"""Counting the words that a model may keep. It keeps no pair, no number and no rare word."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from extsum.common.chunks import by_budget
from extsum.text.ngrams import Ngrams
from extsum.text.vocabulary import SLOTS_A_WORD, Vocabulary, slots_of
from pipeline.stage.prepared import Example

# A rarer word says little about other documents, and too much about its own.
MIN_DOCUMENTS = 10
_MERGED_AT_ONCE = 2_000_000

Table = tuple[np.ndarray, np.ndarray]  # (n,) stems, and their (n, 4) `Vocabulary.counts`


def distinct(examples: Iterable[Example]) -> Iterator[Example]:
    """One of each group of copies and near-copies, so that a copied text does not look common."""
    seen = set()
    for example in examples:
        if example.group not in seen:
            seen.add(example.group)
            yield example


def _table(example: Example) -> Table:
    document, reference = Ngrams(example.sentences), Ngrams(example.references[0])
    stems, uses = np.unique(document.stems[~document.has_digit], return_counts=True)
    repeats = reference.count(stems)
    return stems, np.stack([uses > 0, repeats > 0, uses, repeats], 1, dtype=np.float32)


def _merged(tables: Iterable[Table]) -> Table:
    stems, counts = map(np.concatenate, zip(*tables, strict=True))
    kept, kinds = np.unique(stems, return_inverse=True)
    return kept, np.stack([np.bincount(kinds, column) for column in counts.T], 1, dtype=np.float32)


def _common(examples: Iterable[Example], most: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The table of the commonest words, commonest first, and how many documents were counted."""
    by_language = defaultdict(list)
    for example in distinct(examples):
        by_language[example.language].append(example)
    documents = sum(map(len, by_language.values()))
    tables = []
    for counted in by_language.values():
        chunks = by_budget(map(_table, counted), lambda table: len(table[0]), _MERGED_AT_ONCE)
        stems, counts = _merged(map(_merged, chunks))
        common = counts[:, 0] >= MIN_DOCUMENTS
        # "der" is no rare word, however little of a mix is German.
        tables.append((stems[common], counts[common] * (documents / len(counted))))
    stems, counts = map(np.concatenate, zip(*tables, strict=True))
    order = np.argsort(-counts[:, 0], kind="stable")[:most]
    return stems[order], counts[order], documents


def count_words_of(examples: Iterable[Example], most: int) -> Vocabulary:
    """The `most` commonest words of these documents."""
    stems, counts, documents = _common(examples, most)
    slot_count = np.array(SLOTS_A_WORD * len(stems) + 1, np.uint32)
    slots, commonest = np.unique(slots_of(stems, slot_count), return_index=True)
    counts = np.pad(counts[commonest], ((0, 1), (0, 0)))
    return Vocabulary(slot_count, np.append(slots, slot_count), counts, np.array(documents))


def extended(
    vocabulary: Vocabulary, examples: list[Example], most: int
) -> tuple[Vocabulary, np.ndarray]:
    """With these documents' common words too, and for each new row the old one that it had."""
    if not examples:
        return vocabulary, np.arange(len(vocabulary.slots))
    stems, counts, documents = _common(examples, most)
    slots = np.concatenate([vocabulary.slots, slots_of(stems, vocabulary.slot_count)])
    counts = np.concatenate([vocabulary.counts, counts * (vocabulary.documents / documents)])
    slots, first = np.unique(slots, return_index=True)
    grown = replace(vocabulary, slots=slots, counts=counts[first].astype(np.float32))
    return grown, np.minimum(first, len(vocabulary.slots) - 1)


def without(vocabulary: Vocabulary, example: Example) -> Vocabulary:
    """As if a document had not been counted, which would give its reference away."""
    stems, own = _table(example)
    counts = vocabulary.counts.copy()
    counts[vocabulary.rows(stems)] -= own
    return replace(vocabulary, counts=counts.clip(min=0))
