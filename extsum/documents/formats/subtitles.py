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
_TURN = re.compile(rf"(?P<dash>(?:[-–]|>>)\s*)?(?:(?P<name>{NAME})(?::\s+|：)|\(.{{1,40}}\)$)?")
_PAUSE = 3000  # milliseconds of silence, which end a sentence that has no stop


def _lines(path: Path) -> Iterator[tuple[Any, str | None, re.Match[str]]]:
    """Each new line's cue, its voice, and the match of any sign that a turn starts."""
    text = streams.whole_text(path).replace("\r\n", "\n").replace("\r", "\n")
    kind = "vtt" if text.lstrip().startswith("WEBVTT") else "srt"
    cues = pysubs2.SSAFile.from_string(text, kind, keep_html_tags=True)
    if not cues and text.strip() and kind == "srt":
        raise UserError("it has no cues, such as 00:00:01,000 --> 00:00:04,000")
    previous = None
    for cue in cues:
        # What follows an empty line is a comment, or the next cue's name.
        for raw in cue.text.split(r"\N\N")[0].split(r"\N"):
            line = " ".join(html.unescape(_UNSPOKEN.sub("", raw)).split())
            voice = _VOICE.search(raw)
            if line and (voice or line != previous):  # rolling captions show each line twice
                yield cue, voice and html.unescape(voice[1]), next(_TURN.finditer(line))
                previous = line


def read(path: Path) -> StructuredText:
    lines = list(_lines(path))
    names = Counter(turn["name"] for _, _, turn in lines if turn["name"])
    labelled = 3 * names.total() > len(lines)
    punctuated = 10 * sum(is_closed(turn.string) for _, _, turn in lines) > len(lines)
    builder = Builder()
    parts: list[tuple[str, dict[str, Any]]] = []
    speaker, silent_from = None, 0
    for cue, voice, turn in lines:
        name, said = turn["name"], turn.string[turn.end() :]
        if name and not (labelled or name.isupper() or (names[name] > 1 and name.istitle())):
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
