"""SubRip and WebVTT: cues joined into turns, which are then split like any other text."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pysubs2

from extsum.common.errors import UserError
from extsum.documents import streams
from extsum.text.blocks import Builder, StructuredText, is_closed
from extsum.text.layout import NAME

_VOICE = re.compile(r"<v(?:\.[\w.-]+)?\s+([^<>]+)>")
# Tags, styles, and sounds such as [Music] or (APPLAUSE).
_UNSPOKEN = re.compile(r"</?[a-zA-Z\d][^<>]*>|\{\\[^{}]*\}|\[[^\[\]]{1,40}\]|\([A-Z ]+\)|[♪♫]")
_TURN = re.compile(
    r"(?P<dash>(?:[-–]|>>)\s*)?(?:(?P<name>[^\W\d][^:：?!]{0,48})(?::\s+|：)|\(.{1,40}\)$)?"
)
_NAME = re.compile(NAME)
_BRACKETED_NAME = re.compile(r"^\s*\[([^\[\]]{1,40})\](?=:)")  # "[SPEAKER_00]: ..."
# pysubs2 wants two digits where Teams has written one, and takes a cue's last line for the next
# cue's number if it is all digits.
_SHORT_TIMES = re.compile(r"(?m)^(\d+):(\d+):(\d+)\.(\d+) --> (\d+):(\d+):(\d+)\.(\d+)")
_TIMES = "{:0>2}:{:0>2}:{:0>2}.{:0>3} --> {:0>2}:{:0>2}:{:0>2}.{:0>3}"
_SPOKEN_NUMBER = re.compile(r"(?m)(?<=[^\n]\n)\d+(?=\n\n)")
_NEARLY_ALL = 0.8
_PAUSE = 3000  # milliseconds of silence, which end a sentence that has no stop


def _lines(path: Path) -> Iterator[tuple[Any, str | None, re.Match[str]]]:
    """Each new line's cue, its voice, and the match of any sign that a turn starts."""
    text = streams.whole_text(path).replace("\r\n", "\n").replace("\r", "\n")
    kind = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
    text = _SPOKEN_NUMBER.sub(r"<c>\g<0>", text)
    text = _SHORT_TIMES.sub(lambda found: _TIMES.format(*found.groups()), text)
    cues = pysubs2.SSAFile.from_string(text, kind, keep_html_tags=True)
    if not cues and text.strip() and kind == "srt":
        raise UserError("it has no cues, such as 00:00:01,000 --> 00:00:04,000")
    previous = None
    for cue in cues:
        # What follows an empty line is a comment, or the next cue's name.
        for raw in cue.text.split(r"\N\N")[0].split(r"\N"):
            spoken = _UNSPOKEN.sub("", _BRACKETED_NAME.sub(r"\1", raw))
            line = " ".join(html.unescape(spoken).split())
            voice = _VOICE.search(raw)
            if line and (voice or line != previous):  # rolling captions show each line twice
                yield cue, voice and html.unescape(voice[1]), next(_TURN.finditer(line))
                previous = line


def _speakers(names: Counter[str], lines: int) -> set[str]:
    """Which of the words before a colon are names. Zoom has one, of any form, on each line."""
    if names.total() > _NEARLY_ALL * lines:
        return set(names)
    likely = {name: count for name, count in names.items() if _NAME.fullmatch(name.strip())}
    if 3 * sum(likely.values()) > lines:
        return set(likely)
    return {name for name in likely if name.isupper() or (names[name] > 1 and name.istitle())}


def read(path: Path) -> StructuredText:
    lines = list(_lines(path))
    names = Counter(turn["name"] for _, _, turn in lines if turn["name"])
    speakers = _speakers(names, len(lines))
    punctuated = 10 * sum(is_closed(turn.string) for _, _, turn in lines) > len(lines)
    builder = Builder()
    parts: list[tuple[str, dict[str, Any]]] = []
    speaker, silent_from = None, 0
    for cue, voice, turn in lines:
        name, said = turn["name"], turn.string[turn.end() :]
        if name and name not in speakers:
            name, said = None, turn.string[turn.start("name") :]  # "Remember: ..."
        now = voice or name or (None if turn["dash"] else speaker)
        paused = cue.start - silent_from > _PAUSE and not (punctuated and said[:1].islower())
        if now != speaker or turn["dash"] or paused:
            builder.add_parts("speech", parts)
            parts = []
        speaker, silent_from = now, cue.end
        minutes, seconds = divmod(cue.start // 1000, 60)
        time = f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
        parts.append((said, {"time": time, "speaker": speaker}))
    builder.add_parts("speech", parts)
    return builder.text()
