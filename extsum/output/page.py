"""One self-contained HTML page: scores, curves, and documents shaded by score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from extsum.summarizer.summary import Summary


@dataclass(frozen=True)
class Shown:
    title: str
    summary: Summary
    caption: str = ""
    references: Sequence[Sequence[str]] = ()

    @property
    def top_score(self) -> float:
        return max((s.score or 0 for s in self.summary.all_sentences), default=0) or 1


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


def render(
    title: str,
    subtitle: str,
    documents: Iterable[Shown],
    tables: Mapping[str, Sequence[Sequence[object]]] | None = None,
    charts: Sequence[Chart] = (),
) -> Iterator[str]:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return environment.from_string(source).generate(
        title=title, subtitle=subtitle, documents=documents, tables=tables or {}, charts=charts
    )
