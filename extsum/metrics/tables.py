"""Tables: TSV for DVC's plots, and aligned text for the terminal."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from extsum.common.disk import write_text


def write_tsv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    import pandas as pd  # slow to import, and not every caller needs it

    write_text(path, pd.DataFrame(rows).to_csv(sep="\t", index=False, lineterminator="\n"))


def read_tsv(source: Path | IO[str]) -> dict[str, list[Any]]:
    """Each column by its name."""
    import pandas as pd

    return pd.read_csv(source, sep="\t", dtype={"document": str}).to_dict("list")


def aligned(rows: Sequence[Sequence[object]]) -> str:
    """The first column to the left, the others to the right."""
    cells = [[f"{c:.2f}" if isinstance(c, float) else str(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )
