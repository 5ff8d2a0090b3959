"""One self-contained HTML page: scores, curves, and documents shaded by score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from extsum.output.summaries import UNANSWERED, Outcome
from extsum.summarizer.summary import Summary

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parents[1]),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


@dataclass(frozen=True)
class Shown:
    title: str
    summary: Summary | None  # if None, the caption says why
    caption: str = ""
    references: Sequence[Sequence[str]] = ()

    @property
    def top_score(self) -> float:
        sentences = [] if self.summary is None else self.summary.all_sentences
        return max((s.score or 0 for s in sentences), default=0) or 1


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    xs: Sequence[float]
    lines: Mapping[str, Sequence[float]]

    @property
    def y_range(self) -> tuple[float, float]:
        return min(map(min, self.lines.values())), max(map(max, self.lines.values()))

    def points(self, name: str) -> list[tuple[float, float]]:
        """A line's points within the unit square, with y downwards as in SVG."""

        def unit(value: float, low: float, high: float) -> float:
            return (value - low) / (high - low) if high > low else 0.5

        return [
            (unit(x, self.xs[0], self.xs[-1]), 1 - unit(y, *self.y_range))
            for x, y in zip(self.xs, self.lines[name], strict=True)
        ]


def _articles(documents: Iterable[Shown]) -> str:
    template = TEMPLATES.get_template("output/articles.html")
    return template.render(documents=documents, unanswered=UNANSWERED)


def articles(outcomes: Iterable[Outcome]) -> str:
    """Each document beside its summary, as HTML in which their text is escaped."""
    return _articles(Shown(o.document.id, o.summary, o.error or "") for o in outcomes)


def render_articles(title: str, subtitle: str, parts: Iterable[str], **more: Any) -> Iterator[str]:
    page = TEMPLATES.get_template("output/page.html")
    return page.generate({"tables": {}} | more, title=title, subtitle=subtitle, articles=parts)


def render(
    title: str,
    subtitle: str,
    documents: Iterable[Shown],
    tables: Mapping[str, Sequence[Sequence[object]]],
    charts: Sequence[Chart],
) -> Iterator[str]:
    return render_articles(title, subtitle, [_articles(documents)], tables=tables, charts=charts)
