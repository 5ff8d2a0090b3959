"""PDF: reading order, and the text that positions and fonts imply."""

import pytest
from sample_files import STORY, choices, column, write_pdf

import extsum


@pytest.mark.parametrize("order", ["by column", "by row", "right first"])
def test_pdf_in_two_columns(tmp_path, order):
    left = column(72, 680, [
        "The river rose by two metres during the night,",
        "and the council closed both bridges. Engi-",
        "neers inspected the piers on Tuesday and",
        "found no damage to either of them. Traf\\001c is",
    ])  # fmt: skip
    right = column(320, 680, [
        "expected to return to normal before the end",
        "of the coming week. Residents of Mill Lane",
        "have asked for a higher wall along the",
    ])  # fmt: skip
    body = {"by column": left + right, "right first": right + left}.get(order)
    body = body or sorted(left + right, key=lambda line: -line[1])
    first = [(72, 710, 16, "Flood report"), *body, (72, 90, 8, "1 Measured at the old weir.")]
    second = column(72, 700, ["northern bank. Work starts in May."])
    second += [(72, 660, 10, "Figure 1: The river in March."), (72, 620, 14, "References")]
    second += column(72, 600, ["Moreno, A. Rivers and their banks. Leeds, 2011."])
    pages = [
        [(72, 760, 10, "River Board, annual report"), *page, (300, 40, 10, f"Page {n} of 2")]
        for n, page in enumerate([first, second], 1)
    ]
    path = write_pdf(tmp_path / "a.pdf", pages)
    expected = {sentence: {"page": 1, "section": "Flood report"} for sentence in STORY}
    assert choices(path) == expected | {
        "Work starts in May.": {"page": 2, "section": "Flood report"}
    }
    assert "River Board" not in extsum.read(path) and "Page" not in extsum.read(path)


def test_pdf_contents_and_tables(tmp_path):
    page = column(72, 700, ["The flood .............. 2", "The repairs ............ 3"])
    page += column(72, 650, STORY[:2])
    for y, cells in [
        (600, ["Mill Lane bridge.", "Closed", "3"]),
        (588, ["Old weir.", "Open", "4"]),
    ]:
        page += [(x, y, 10, cell) for x, cell in zip((72, 250, 400), cells, strict=True)]
    assert list(choices(write_pdf(tmp_path / "a.pdf", [page]))) == STORY[:2]


def test_a_compound_keeps_its_hyphen_at_the_end_of_a_line(tmp_path):
    lines = [
        "The council has no other long-",
        "term plan for its rather long-",
        "er and older pool.",
    ]
    text = extsum.read(write_pdf(tmp_path / "a.pdf", [column(72, 700, lines)]))
    assert (
        text.strip()
        == "The council has no other long-term plan for its rather longer and older pool."
    )


def test_pdf_with_a_drop_cap_and_a_short_heading_over_both_columns(tmp_path):
    def lines(name):
        return [f"{name} gauge was read on day {day} of the flood." for day in (1, 2, 3)]

    page = [
        (72, 676, 36, "T"),
        *column(96, 700, [line[1:] for line in lines("The")[:1]] + lines("The")[1:]),
    ]
    page += column(330, 700, lines("One")) + [(72, 630, 15, "Nature")]
    page += column(72, 605, lines("Our")) + column(330, 605, lines("Its"))
    found = choices(write_pdf(tmp_path / "a.pdf", [page]))
    assert list(found) == [line for name in ("The", "One", "Our", "Its") for line in lines(name)]


def test_a_footnotes_mark_changes_no_number(tmp_path):
    mark = "/F 7 Tf 4 Ts (3) Tj /F 10 Tf 0 Ts"
    drawn = f"BT /F 10 Tf 72 700 Td (It was shut in 2019) Tj {mark} ( and sold.) Tj {mark} ET"
    assert (
        extsum.read(write_pdf(tmp_path / "a.pdf", [drawn.encode()]))
        == "It was shut in 2019³ and sold."
    )
