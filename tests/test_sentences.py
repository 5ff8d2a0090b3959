import textwrap
import time
import timeit
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from extsum.common.errors import UserError
from extsum.text.blocks import MAX_CHARACTERS
from extsum.text.language import detect, is_plainly_not
from extsum.text.sentences import one_line, split, split_reference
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
    ["B\xa0. ", "\u2003", "\u3000", "'", "”", "```", "a: ", "|", "ก", "\t", "> ", "?"]
    + [". ", "\n", "\r\n", "\n\n", '"', "(", "。", "Dr.", "word " * 60, "- ", "1."]
)
TEXTS = st.lists(st.text(st.characters(), max_size=12) | PIECES, max_size=25).map("".join)


@settings(max_examples=500, derandomize=True)
@given(TEXTS, st.sampled_from(["en", "de", "zh", "ar", "xx"]))
def test_only_white_space_lies_outside_sentences(text, language):
    position = 0
    for start, end in split(text, language).spans:
        assert position <= start < end
        assert not text[position:start].strip()
        assert text[start:end] == text[start:end].strip()
        position = end
    assert not text[position:].strip()
    assert len(detect(text) or "??") == 2


def test_every_character_may_stand_by_a_full_stop():
    text = "".join(f"B{chr(code)}. " for code in [*range(0x3100), *range(0x3100, 0x110000, 61)])
    assert "".join("".join(split(text, "en").sentences).split()) == "".join(text.split())
    assert split("plan B\xa0. It failed.", "en").sentences == ["plan B\xa0.", "It failed."]


def cases():
    for block in (Path(__file__).parent / "sentences.txt").read_text().split("\n\n")[1:]:
        title, *lines = block.splitlines()
        for line in lines:
            language, text = line.replace("\\n", "\n").split(" ", 1)
            yield pytest.param(language, text, id=title.lstrip("# "))


@pytest.mark.parametrize(("language", "marked"), list(cases()))
def test_kinds_of_sentence(language, marked):
    expected = [sentence.strip() for sentence in marked.split("¦")]
    assert split(marked.replace("¦", ""), language).sentences == expected


@pytest.mark.parametrize(
    "unit",
    [
        "我们今天开会讨论预算",
        "今天下雨了。",
        "“你",
        "a. ",
        '"a ',
        "a\n",
        "```\n",
        "A.",
        ".[1]",
        "[1]",
        *"(. 1",
    ],
)
def test_ten_times_the_text_takes_about_ten_times_as_long(unit):
    def seconds(characters):
        text = "It began" + unit * (characters // len(unit)) + "x"
        return timeit.timeit(lambda: split(text, "zh"), timer=time.process_time, number=1)

    assert min(seconds(100_000), seconds(100_000)) < 40 * max(seconds(10_000), 0.002)


MARKDOWN = """---
title: Notes
---
# Setup

![badge](https://example.invalid/b.svg)

Install it first. It is small.

```sh
# Not a heading. Not prose.

make all
```

Sizes
-----

Name | Size
--- | ---
Big one. Really. | 3

    x = run(1)

- One item

## References

Moreno, A. Salinity of estuaries. 2011.
"""


def test_only_prose_items_and_speech_can_be_chosen():
    found = split(MARKDOWN, "en")
    chosen = [(s, found.place(i)) for i, s in enumerate(found.sentences) if found.selectable[i]]
    assert chosen == [
        ("Install it first.", {"section": "Setup"}),
        ("It is small.", {"section": "Setup"}),
        ("- One item", {"section": "Sizes"}),
    ]
    assert split(["# Title", "Text", "---"], "en").selectable == [False, True, False]
    assert split("Pool to close\nIt shuts in March.", "en").selectable == [False, True]
    assert all(split("Pools close\nRoads open\nRents rise\nAll is well", "en").selectable)


def test_turns_know_their_speaker_and_time():
    found = split("[00:12] Ana Ruiz: Hello. We start.\n[00:15] tom: fine", "en")
    assert found.place(1) == {"speaker": "Ana Ruiz", "time": "00:12"}
    assert found.place(2) == {"speaker": "tom", "time": "00:15"}
    assert split("Note: it rained.\n\nWe left.", "en").place(0) == {}


def test_a_sentence_as_one_line():
    assert one_line("met with \r\n  Hale on\n> Tuesday.") == "met with Hale on Tuesday."
    assert one_line("明年五\n月开通") == "明年五月开通"


def test_finding_the_language():
    german = "Der Fluss ist am Montag über die Ufer getreten, und die Brücke bleibt gesperrt. " * 3
    assert detect(" ".join(PROSE * 9)) == detect(PROSE) == "en"
    assert detect("\x1b\ud800" + german) == "de"
    assert detect("市政府昨天宣佈，新的地鐵線路將在明年五月正式開通。") == "zh"
    assert detect("") is detect("12 34") is None
    assert is_plainly_not(german, "en")
    assert not is_plainly_not(german, "de")
    assert not is_plainly_not(german[:40], "en")
