"""Subtitles and transcripts: sentences with their speakers and times."""

import pytest
from sample_files import LAUNCH, choices

import extsum

SRT = """1
00:00:05,580 --> 00:00:08,820
- So the <i>river</i> rose
by two

2
00:00:08,820 --> 00:01:10,530
metres. [Music] Remember: it fell.

3
01:01:10,530 --> 01:01:13,530
- Did it?
- It did.
"""


VTT = """WEBVTT

NOTE Not spoken.

intro
00:05.000 --> 00:08.000 align:start
<v Ana Ruiz>The river rose

NOTE Nor this.

second cue
00:08.000 --> 00:09.000
The river rose
by<00:08.500><c> two</c> metres &amp; fell.

00:09.000 --> 00:10.000
Tom: I saw it.

00:10.000 --> 00:11.000
Tom: It was high.
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_subtitles(tmp_path, newline):
    (tmp_path / "a.srt").write_text(SRT, newline=newline)
    assert choices(tmp_path / "a.srt") == {
        "So the river rose by two metres.": {"time": "00:00:05"},
        "Remember: it fell.": {"time": "00:00:08"},
        "Did it?": {"time": "01:01:10"},
        "It did.": {"time": "01:01:10"},
    }
    (tmp_path / "a.vtt").write_text(VTT, newline=newline)
    assert choices(tmp_path / "a.vtt") == {
        "The river rose by two metres & fell.": {"time": "00:00:05", "speaker": "Ana Ruiz"},
        "I saw it.": {"time": "00:00:09", "speaker": "Tom"},
        "It was high.": {"time": "00:00:10", "speaker": "Tom"},
    }


@pytest.mark.parametrize(
    "name", ["Tom Lee (he/him)", "Lee, Tom", "tom lee", "Tom Lee | Acme", "[SPEAKER_01]"]
)
def test_subtitles_with_any_name_short_times_and_a_spoken_number(tmp_path, name):
    cues = f"0:0:0.0 --> 0:0:5.320\nAna: It rose.\n\n0:1:9.40 --> 0:1:12.0\n{name}: It fell.\n"
    (tmp_path / "a.vtt").write_text(f"WEBVTT\n\n{cues}")
    assert choices(tmp_path / "a.vtt") == {
        "It rose.": {"time": "00:00:00", "speaker": "Ana"},
        "It fell.": {"time": "00:01:09", "speaker": name.strip("[]")},
    }
    cues = "00:01.000 --> 00:02.000\nIt flooded\n600\n\n00:02.000 --> 00:03.000\nhomes.\n"
    (tmp_path / "a.vtt").write_text(f"WEBVTT\n\n{cues}")
    assert extsum.read(tmp_path / "a.vtt") == "It flooded 600 homes."


def test_a_teams_transcript_as_text(tmp_path):
    (tmp_path / "a.txt").write_text(f"Ana Ruiz   0:03\n{LAUNCH}\n\nTom   1:02:13\nThat is bad.\n")
    assert choices(tmp_path / "a.txt") == {
        LAUNCH: {"speaker": "Ana Ruiz", "time": "0:03"},
        "That is bad.": {"speaker": "Tom", "time": "1:02:13"},
    }
