import numpy as np
import pytest

from extsum.scoring.passage import Passage, Scores
from extsum.selection.policy import Policy
from extsum.selection.select import select
from extsum.text.words import count_words
from pipeline.evaluation.judging import to_length

SENTENCES = [
    "The dam broke at noon.",
    "Police said THE DAM, broke early.",
    "A dam broke before.",
    "Roads are shut.",
    "Rain will go on all week.",
]


def pick(scores, unit="sentences", length=3, block=True, sentences=SENTENCES):
    return select(
        Passage.of(sentences, "en"), Scores(np.array(scores, float)), Policy(unit, length, block)
    )


def test_three_shared_words_block_and_two_do_not():
    found = pick([5, 4, 3, 2, 1])
    assert (found.chosen, found.blocked) == ([0, 2, 3], [1])
    assert pick([5, 4, 3, 2, 1], block=False).chosen == [0, 1, 2]


def test_the_better_of_two_repeats_stays_and_order_is_the_documents():
    found = pick([2, 3, 0, 1, 9])
    assert (found.ranked, found.chosen, found.blocked) == ([4, 1, 3], [1, 3, 4], [0])


def test_a_blocked_sentence_blocks_nothing():
    sentences = ["a b c", "a b c d e f", "d e f"]
    assert pick([3, 2, 1], sentences=sentences).chosen == [0, 2]


def test_blocking_can_leave_a_summary_short():
    assert pick([1, 1, 1], sentences=["Yes.", "yes!", "Yes"]).chosen == [0]


def test_ties_go_to_the_earlier_and_unread_sentences_are_never_chosen():
    assert pick([np.nan, 1, np.nan, 1, 1], length=2).chosen == [1, 3]
    assert pick([np.nan, 1, np.nan, 1, 1], length=5).chosen == [1, 3, 4]


@pytest.mark.parametrize(
    ("budget", "expected"), [(1, [0]), (3, [3]), (8, [0, 3]), (9, [0, 2]), (12, [0, 2, 3])]
)
def test_a_word_budget(budget, expected):
    assert pick([5, 4, 3, 2, 1], "words", budget).chosen == expected


@pytest.mark.parametrize(("ratio", "count"), [(0.001, 1), (0.4, 2), (0.5, 3), (1, 5)])
def test_a_ratio_never_rounds_to_zero(ratio, count):
    assert len(pick([5, 4, 3, 2, 1], "ratio", ratio, block=False).chosen) == count


def test_unspaced_text_is_blocked_by_six_characters_not_three():
    sentences = ["北京市今天下大雨了", "北京市的交通很忙", "听说今天下大雨了呢"]
    assert pick([3, 2, 1], sentences=sentences).blocked == [2]


def test_words_are_counted_in_any_script():
    assert [count_words(t) for t in ("don't stop - now", "größer als", "今天 rain。", "")] == [
        3,
        2,
        3,
        0,
    ]


def test_limited_length_cuts_the_last_pick():
    found = to_length(Passage.of(SENTENCES, "en"), Scores(np.array([2.0, 1, 0, 0, 9])), True, 8)
    assert found == ["Rain will go on all week.", "The dam"]


def test_a_heading_is_chosen_only_for_want_of_anything_else():
    assert pick([3, 2, 1], sentences=["## Abstract", "---", "#1 is ours."]).chosen == [2]
    assert pick([1], sentences=["# Title"]).chosen == [0]
