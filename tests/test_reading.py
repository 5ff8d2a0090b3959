"""The reader's rules. The texts are model-written."""

import random
import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import WORDS
from test_sets import Knows

import extsum
from extsum.scoring.passage import Passage, Scores
from extsum.selection.cues import cues_of
from extsum.selection.policy import Policy
from extsum.selection.select import select
from extsum.text.sentences import split
from extsum.text.words import count_words


@pytest.mark.parametrize(
    ("language", "sentence", "leans"),
    [
        ("en", "He left the army in 2004.", True),
        ("en", "However, the bridge stayed shut.", True),
        ("en", "One had served a tour in Kosovo.", True),
        ("en", "In March, she moved to Lisbon.", True),
        ("en", '"We will rebuild the school," he said.', True),
        ("en", "Prices rose after his speech.", True),
        ("en", "I think they were wrong.", True),
        ("en", "Chair: these figures are old.", True),
        ("en", "the 22-year-old signed on friday.", True),
        ("en", "Farmers were quick to take up this method.", True),
        ("en", "Ortiz lost his licence because of them.", True),
        ("en", "The old pump broke, so we sold it.", True),
        ("en", "Six minutes later, the pumps failed.", True),
        ("en", '"Nobody warned the farms upstream."', True),
        ("en", "There are also two smaller pumps.", True),
        ("en", "Both deny the charge.", True),
        ("en", "It is closely related to the older pump.", True),
        ("en", "So did the growers upstream.", True),
        ("en", "Ortiz asked him to resign.", True),
        ("en", "The maker has replaced it with a newer pump.", True),
        ("en", "Around the budget, which we discuss next week.", True),
        ("en", "Around half of the growers lost the crop.", False),
        ("en", "Ortiz said the vote had surprised him.", False),
        ("fr", "Toutes ces pistes seront ouvertes en mai.", True),
        ("en", "Growers say that they lost a third of the crop.", False),
        ("en", "Ortiz said that he would resign.", False),
        ("en", "The driver lost his licence.", False),
        ("en", "The firm has closed its last mill.", False),
        ("en", "It is hard to say when the rain will stop.", False),
        ("en", "In this paper, we measure salt in rivers.", False),
        ("en", "Butter prices fell. Theory says so.", False),
        ("de", "Deshalb bleibt die Brücke gesperrt.", True),
        ("de", "Die Stadt sperrt ihre älteste Brücke.", False),
        ("fr", "Elle a quitté Lyon en mars.", True),
        ("fr", "Il faut réparer le pont.", False),
        ("es", "Sin embargo, el puente sigue cerrado.", True),
        ("zh", "他昨天离开了北京。", True),
        ("zh", "大桥昨天关闭。", False),
        ("fi", "Silta on suljettu.", False),
    ],
)
def test_what_leans_on_an_earlier_sentence(language, sentence, leans):
    assert cues_of(language).read(sentence).leans == leans


STORY = [
    "The river flooded two hundred homes in Weirfield on Sunday night.",
    "Mayor Ames asked the army for boats and sandbags.",
    "She said that nobody had been hurt so far.",
    "Schools across the valley will stay shut until Thursday.",
    "Engineers expect the water to fall by the weekend.",
]


def pick(sentences, scores, unit="sentences", length=2):
    policy = Policy(unit, length, True, reader_rules=True)
    return select(Passage.of(sentences, "en"), Scores(np.array(scores, float)), policy).chosen


def test_a_sentence_comes_with_the_one_it_needs_or_stays_out():
    assert pick(STORY, [0, 1, 3, -1, -2]) == [1, 2]
    assert pick(STORY, [0, -1, 3, -2, -2], length=1) == [0]
    assert pick(STORY, [2, -5, 3, 1, -2]) == [0, 3]  # the pair is worth less than these


@pytest.mark.parametrize(
    "extra",
    [
        "READ MORE: How to dry out a flooded cellar in ten days",
        "By Dana Whitlow and Per Lund",
        "Reporting by Dana Whitlow; Editing by Per Lund and Ann Price.",
        "Don't miss: Ten of the best beaches for a family holiday.",
        "Photo: Weirfield seen from the church tower on Monday",
        "Residents wade along Mill Lane (pictured) as rain keeps falling.",
        "So what comes next for the people of the valley?",
        "What a night.",
        "(Or so the wardens at the old mill would have us believe.)",
        "Ten pictures show the worst storms of the past century .",
        "The depths that wardens measured along the lane are given below.",
        "We list the results in Table 3.",
        "In this section, we look at what the wardens did next.",
        "We, we think our, our pumps are… are mostly working now.",
        "The wardens were going to ask for more of…",
        "Councillor Dana Whitlow: Yes, very much.",
        "The council has asked every household to do these things:",
        "and carry sandbags to the doors along Mill Lane.",
        "On Sunday night two hundred Weirfield homes were flooded by the river.",
    ],
)
def test_no_teaser_byline_caption_filler_or_repeat(extra):
    more = ["Insurers have sent twelve assessors to the town.", "Farms upstream lost winter wheat."]
    assert pick([*STORY, *more, extra], [5, 0, 0, 1, 0, 0, 0, 4]) == [0, 3]


def test_a_space_before_every_full_stop_marks_no_headline():
    tokenised = [sentence.replace(".", " .") for sentence in STORY[:-1]]
    assert pick([*tokenised, STORY[-1]], [5, 0, 0, 4, 1]) == [0, 3]


def test_a_set_prefers_the_sentence_with_the_far_higher_score():
    # Both have nine words of the reference, and the second is the shorter.
    first, second = STORY[0], "Engineers expect the water to fall by the weekend."
    passage, scores = Passage.of([first, second], "en"), Scores(np.array([0.0, -6.0]))
    sets = Knows.of([second, " ".join(first.split()[:9])])
    for rules, expected in {False: [1], True: [0]}.items():
        policy = Policy("sentences", 1, True, sets, reader_rules=rules)
        assert select(passage, scores, policy).chosen == expected


def test_a_set_says_more_where_that_costs_next_to_nothing():
    made = iter(WORDS)
    sentences = [" ".join(islice(made, 20)) + "." for _ in range(3)]
    # The first has 39 matches for 20 + 44 words. Each other adds 12 for 20, which is just too few.
    starts = [words[:6] + ["and"] + words[9:10] for words in map(str.split, sentences[1:])]
    sets = Knows.of([sentences[0], *map(" ".join, starts)])
    passage, scores = Passage.of(sentences, "en"), Scores(np.zeros(3))
    sets = replace(sets, mean_reference=44)
    for rules, expected in {False: 1, True: 3}.items():
        policy = Policy("sentences", 1, True, sets, varying=True, reader_rules=rules)
        assert len(select(passage, scores, policy).chosen) == expected


def test_room_that_was_asked_for_is_used():
    deeds = ["raised its main rate", "warned about house prices", "hired forty economists"]
    deeds += ["printed new plastic notes", "sold some gold", "opened an office in Leeds"]
    text = [f"The Bank of England {deed}." for deed in deeds]
    assert extsum.summarize(text, ratio=1).splitlines() == text
    once = extsum.summarize([*text, text[0].upper()], ratio=1).lower().splitlines()
    assert sorted(once) == sorted(map(str.lower, text))
    # Blocking still decides what goes first.
    assert pick([*text, STORY[3]], [5, 4, 3, 2, 1, 0, -9]) == [0, 6]


@given(st.permutations([*STORY, "Roads are shut.", "Trains still run."]), st.integers(3, 60))
def test_a_budget_that_any_sentence_fits_is_kept(sentences, budget):
    assert 0 < count_words(extsum.summarize(sentences, words=budget)) <= budget


def test_only_prose_is_chosen_unless_there_is_nothing_else():
    table = "| Town | Homes flooded on Sunday night |\n|---|---|\n| Weirfield | 200 |"
    summary = extsum.summarize(f"# Flood\n\n{table}\n\n{' '.join(STORY)}", ratio=1)
    assert summary.splitlines() == STORY
    assert {sentence.section for sentence in summary.sentences} == {"Flood"}
    assert extsum.summarize(table)


@pytest.mark.parametrize(
    "text",
    [
        "The basic plan costs 10 dollars a month for each user.\n"
        "The premium plan costs 25 dollars a month for each user.",
        "The vaccine was approved for use in the United States.\n"
        "The vaccine was not approved for use in the United States.",
        "Getty Images sued the firm in London on Monday.\n"
        "Advertisement revenue fell by a third in the quarter.\n"
        "Sign up for the course before May to get the discount.\n"
        "By Friday prices doubled.",
    ],
)
def test_what_only_looks_like_a_repeat_or_a_teaser_is_kept(text):
    assert extsum.summarize(text.splitlines(), ratio=1) == text


def test_a_teaser_neither_parts_a_pronoun_from_its_name_nor_stands_in_for_a_summary():
    text = [*STORY[:2], "READ MORE: Ten floods to remember", STORY[2]]
    assert pick(text, [-3, 0, 5, 4]) == [1, 3]
    assert pick(text, [1, 0, 5, -1], "words", 6) == [0]


@pytest.mark.parametrize(
    ("last", "needs"),
    [
        ("Ames wants the old sluice rebuilt before next winter.", True),
        ("The old sluice must be rebuilt before winter, Ames said.", True),
        ("By next winter, Ames wants the old sluice rebuilt.", True),
        ("Weirfield wants the old sluice rebuilt before next winter.", False),
    ],
)
def test_a_surname_comes_with_the_sentence_that_introduces_it(last, needs):
    assert pick([*STORY, last], [0, 0.5, -5, 1, -5, 5]) == [1 if needs else 3, 5]


def test_a_credit_introduces_nobody():
    text = [
        STORY[0],
        "Photo: Ann Price outside the town hall.",
        "Price wants a new sluice by May.",
        STORY[3],
    ]
    assert pick(text, [5, 0, 4, 1]) == [0, 2]


def test_what_leans_on_an_earlier_section_stays_out():
    text = [STORY[0], "# Rescue", STORY[2], STORY[3]]
    assert pick(text, [1, 0, 5, 0]) == [0, 3]


def report(*extra):
    """Twelve sections of twenty sentences, of which no two have a word in common."""
    rng = random.Random(0)
    made = iter(rng.sample([a + b for a in WORDS for b in WORDS[::7]], 3000))

    def paragraph():
        return " ".join(" ".join(islice(made, 8)).capitalize() + "." for _ in range(10))

    sections = [f"# Part {n}\n\n{paragraph()}\n\n{paragraph()}" for n in range(12)]
    return "\n\n".join([*sections, *extra])


def by_layout(text, favoured, length, rules=True):
    """The chosen sentences, where those with the favoured word score a little higher."""
    found = split(text, "en")
    passage = Passage(
        found.sentences, np.array(found.selectable), "en", prominence=found.prominence
    )
    scores = Scores(np.array([0.5 * (favoured in sentence) for sentence in found.sentences]))
    chosen = select(passage, scores, Policy("sentences", length, True, reader_rules=rules)).chosen
    return [found.sentences[index] for index in chosen]


def test_a_long_document_is_summarized_by_what_opens_its_sections():
    text = report()
    assert by_layout(text, "nothing", 12) == re.findall(r"# Part \d+\n\n(.*?\.)", text)
    assert by_layout(text, "nothing", 3, rules=False) == re.findall(r"[A-Z][a-z ]+\.", text)[:3]


@pytest.mark.parametrize(
    "matter",
    [
        "# Acknowledgments\n\nWe thank the wardens for all their zeal.",
        "# References\n\nAmes 2019.\n\n# Appendix\n\nThe wardens showed great zeal that night.",
        "# Steps\n\n1. Check the sluice with zeal every morning.\n2. Write the depth in the book.",
        "".join(f"![Plate]({n}.png)\n\n" for n in range(9))
        + "Buy our new book on the zeal of bees.",
    ],
)
def test_back_matter_and_steps_give_way(matter):
    assert "zeal" in by_layout(report(matter), "zeal", 1, rules=False)[0]
    assert "zeal" not in "".join(by_layout(report(matter), "zeal", 24))


def test_a_long_documents_own_terms_block_nothing():
    rng = random.Random(0)
    text = [f"The standing trustee {' '.join(rng.sample(WORDS, 8))}." for _ in range(200)]
    text[1] = text[0].replace(" ".join(text[0].split()[-5:]), "closes each file in May.")
    assert pick([*text, STORY[0]], [*np.linspace(5, 1, 200), 0], length=3) == [0, 2, 3]


def test_a_sentence_about_reporting_is_no_credit():
    assert not cues_of("en").read("Reporting by the Guardian in 2019 revealed the leak.").furniture
