from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import defaults

from extsum.scoring.features import features
from extsum.scoring.passage import Tokens
from extsum.scoring.windows import lay_out

CLS, SEP = -1, -2
BASE = defaults("model", window=16)


def laid_out(lengths, query=None, **changes):
    lengths = np.array(lengths, np.int32)
    tokens = Tokens(np.arange(lengths.sum(), dtype=np.int32), lengths, lengths)
    wrapping = SimpleNamespace(prefix=[CLS], suffix=[SEP])
    return lay_out(tokens, BASE.model_copy(update=changes), wrapping, query)


def test_bertsums_input():
    found = laid_out(
        [3, 1, 5, 9, 4],
        **{"markers": True, "segments": True, "pooling": "cls", "max_tokens": 16},
        **{"min_sentence_words": 2, "max_sentence_tokens": 4},
    )
    assert found.ids.tolist() == [CLS, 0, 1, 2, SEP, CLS, 4, 5, 6, 7, SEP, CLS, 9, 10, 11, SEP]
    assert found.segments.tolist() == [0] * 5 + [1] * 6 + [0] * 5
    assert np.flatnonzero(found.owners >= 0).tolist() == [0, 5, 11]
    assert (found.read.tolist(), found.windows, found.cut) == ([0, 2, 3], [16], 12)


def test_a_question_opens_every_window():
    found = laid_out([3, 2, 9], query=np.array([-7, -8]))
    asked = [CLS, -7, -8, SEP]
    assert found.ids.tolist() == [*asked, *range(5), SEP, *asked, *range(5, 14), SEP]
    assert found.segments.tolist() == [0] * 4 + [1] * 6 + [0] * 4 + [1] * 10
    assert found.owners[found.owners >= 0].tolist() == [0] * 3 + [1] * 2 + [2] * 9


def test_with_markers_a_question_is_paired_with_each_sentence():
    found = laid_out([2, 1], query=np.array([-7]), markers=True, pooling="cls")
    assert found.ids.tolist() == [CLS, -7, SEP, 0, 1, SEP, CLS, -7, SEP, 2, SEP]
    assert found.segments.tolist() == [0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1]
    assert (found.windows, np.flatnonzero(found.owners >= 0).tolist()) == ([6, 5], [0, 6])


def test_a_document_of_short_sentences_is_still_read():
    assert laid_out([1, 2, 1], min_sentence_words=6, max_sentences=2).read.tolist() == [0, 1]


@given(st.lists(st.integers(0, 40), max_size=12), st.booleans())
def test_every_token_is_read_once_and_windows_end_between_sentences(lengths, markers):
    found = laid_out(lengths, markers=markers)
    assert found.ids[found.ids >= 0].tolist() == list(range(sum(lengths)))
    assert found.cut == 0 and all(size <= 16 for size in found.windows)
    owners = found.read[found.owners[found.owners >= 0]]
    assert owners.tolist() == np.repeat(range(len(lengths)), lengths).tolist()
    window = np.repeat(range(len(found.windows)), found.windows)[found.owners >= 0]
    for sentence, length in enumerate(lengths):
        assert len(set(window[owners == sentence])) == -(-length // 14)


@given(
    st.lists(st.integers(0, 40), max_size=12),
    st.booleans(),
    st.integers(16, 80),
    st.none() | st.integers(0, 30).map(lambda size: np.full(size, -7)),
)
def test_a_cap_keeps_the_beginning_and_counts_the_rest(lengths, markers, cap, query):
    found = laid_out(lengths, query, markers=markers, max_tokens=cap)
    assert bool(found.windows) == any(lengths) and all(size <= 16 for size in found.windows)
    assert len(found.ids) == sum(found.windows) <= cap
    assert found.ids[found.ids >= 0].tolist() == list(range(sum(lengths) - found.cut))


def test_overlap_features_single_out_the_sentence_that_others_repeat():
    sentences = [[1, 2, 3, 4], [1, 2, 5, 6], [3, 4, 7, 8], [9, 10, 11, 12]]
    lengths = np.full(4, 4, np.int32)
    tokens = Tokens(np.concatenate(sentences), lengths, lengths)
    overlap = features(lay_out(tokens, BASE, SimpleNamespace(prefix=[CLS], suffix=[SEP])))[:, 5:]
    assert overlap.argmax(0).tolist() == [0] * 5
    assert overlap[3].tolist() == overlap.min(0).tolist()
    # Of each sentence's four tokens, 4, 2, 2 and 0 recur.
    assert overlap[:, 1].tolist() == pytest.approx([2**0.5, 0, 0, -(2**0.5)], abs=1e-4)
