"""The hashed words against the plain ones."""

from collections import Counter
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from extsum.text.ngrams import GAP, Ngrams
from extsum.text.words import count_words, words

PIECES = st.sampled_from(
    ["ab ", "Ab", "longer", "longest ", "7", ". ", "\n", "é", "\u0301", "雨", "ำ", "İ", "Σ"]
)
SENTENCES = st.lists(st.lists(PIECES | st.characters(), max_size=12).map("".join), max_size=5)


def same_partition(keys, names):
    return len(set(keys)) == len(set(names)) == len(set(zip(keys, names, strict=True)))


@settings(max_examples=500)
@given(SENTENCES)
def test_each_stem_and_each_pair_within_a_sentence_has_a_key_of_its_own(sentences):
    ngrams, stems = Ngrams(sentences), [[word[:6] for word in words(s)] for s in sentences]
    names = [n for own in stems for a, b in pairwise([*own, None]) for n in (a, b and (a, b))]
    assert ngrams.lengths.tolist() == list(map(len, stems))
    assert same_partition(ngrams.keys.tolist(), names)
    assert [key == GAP for key in ngrams.keys] == [name is None for name in names]
    if names:
        assert same_partition(ngrams.groups.kinds.tolist(), names)
        assert ngrams.groups.earlier.tolist() == [names[:i].count(n) for i, n in enumerate(names)]
        assert len(ngrams.is_capitalised) == len(names) // 2


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "printer", "printed"]), min_size=1, max_size=6))
)
def test_trigrams_are_of_whole_words(sentences):
    runs, owners = Ngrams(list(map(" ".join, sentences))).trigrams
    expected = [[tuple(s[i : i + 3]) for i in range(max(1, len(s) - 2))] for s in sentences]
    assert same_partition(runs.tolist(), sum(expected, []))
    assert Counter(owners.tolist()) == dict(enumerate(map(len, expected)))


def test_a_long_text_has_the_keys_of_a_short_one():
    assert (
        Ngrams(["x" * 40_000, "Rain fell"]).keys[2:].tolist() == Ngrams(["rain FELL"]).keys.tolist()
    )


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_words_are_counted_as_any_others_are(text):
    assert count_words(text) + 1 == count_words(f"{text} é")
