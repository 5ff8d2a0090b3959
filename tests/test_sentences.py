import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extsum.common.errors import UserError
from extsum.text.sentences import MAX_CHARACTERS, split, split_reference
from extsum.text.words import count_words

PROSE = [
    "Dr. Okafor of the U.S. Geological Survey measured the river at 3.5 metres on Monday.",
    "That is the highest level since records began, according to the Survey and Reuters.",
    "Nobody was hurt.",
    "The bridge at Mill Lane will stay closed until engineers have inspected both of its piers.",
]


@pytest.mark.parametrize("width", [40, 55, 72, 80, 100, 1000])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_hard_wrapping_changes_nothing(width, newline):
    text = newline.join(textwrap.wrap(" ".join(PROSE), width))
    assert [" ".join(s.split()) for s in split(text, "en").sentences] == PROSE


@pytest.mark.parametrize(
    "lines",
    [
        ["# Results", "It worked."],
        ["Results", PROSE[0]],
        ["Bring these:", "- a torch", "- two ropes", "* water"],
        ["1. Open the lid", "2. Press the button"],
        [
            "Chair: so that is the whole of the agenda for today",
            "Speaker 2: yes and one more thing",
        ],
        ["[00:12] Host: welcome back to the show everyone", "[00:15] Guest: thanks for having me"],
    ],
)
def test_headings_lists_and_turns_stand_alone(lines):
    assert split("\n".join(lines), "en").sentences == lines


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["Am 3. Oktober kam z. B. Dr. Weber. ", "Es regnete."]),
        ("zh", ["今天下雨了。", "你带伞了吗？", "没有。"]),
        ("hi", ["आज बारिश हुई। ", "सड़क बंद है।"]),
    ],
)
def test_other_languages(language, sentences):
    assert split("".join(sentences), language).sentences == [s.strip() for s in sentences]


@pytest.mark.parametrize(
    "text",
    [
        "so then we went on and um " * 200,
        'She said "' + " ".join(PROSE) * 10,
        'She said "' + " ".join(PROSE * 10) + '" and left.',
        "我们今天开会讨论预算" * 200,
        "x" * 20_000,
    ],
)
def test_no_sentence_is_a_whole_speech(text):
    sentences = split(text, "en").sentences
    assert len(sentences) > 10
    assert all(count_words(s) <= 50 and len(s) <= 2000 for s in sentences)


def test_a_stray_full_stop_is_no_sentence():
    assert split("It fell. . Then it rose .", "en").sentences == ["It fell. .", "Then it rose ."]


def test_a_list_is_taken_as_split():
    found = split(["One. Two.", " ", " three\nfour "], "en")
    assert found.sentences == ["One. Two.", "three\nfour"]


def test_each_line_of_a_reference_ends_a_sentence():
    assert split_reference("no stop\nhere. And more.", "en") == ["no stop", "here.", "And more."]


def test_a_document_past_the_limit_is_refused():
    with pytest.raises(UserError, match="20,000,000"):
        split("a" * (MAX_CHARACTERS + 1), "en")


PIECES = st.sampled_from(
    [". ", "\n", "\r\n", "\n\n", '"', "(", "。", "Dr.", "word " * 60, "- ", "1."]
)
TEXTS = st.lists(st.text(st.characters(), max_size=12) | PIECES, max_size=25).map("".join)


@settings(max_examples=500)
@given(TEXTS, st.sampled_from(["en", "de", "zh", "ar", "xx"]))
def test_only_white_space_lies_outside_sentences(text, language):
    position = 0
    for start, end in split(text, language).spans:
        assert position <= start < end
        assert not text[position:start].strip()
        assert text[start:end] == text[start:end].strip()
        position = end
    assert not text[position:].strip()
