"""What the tests of each format share."""

import zlib

import extsum
from extsum.text.sentences import split

STORY = [
    "The river rose by two metres during the night, and the council closed both bridges.",
    "Engineers inspected the piers on Tuesday and found no damage to either of them.",
    "Traffic is expected to return to normal before the end of the coming week.",
    "Residents of Mill Lane have asked for a higher wall along the northern bank.",
]


def choices(path):
    """What a summary may be made of, each with its place."""
    found = split(extsum.read(path), "en")
    return {s: found.place(i) for i, s in enumerate(found.sentences) if found.selectable[i]}


def write_pdf(path, pages, trailer=b""):
    """Each page is a list of (x, y, size, text), drawn in that order, or its raw content."""
    font = b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[1/fi]>>>>"
    kids = b" ".join(b"%d 0 R" % (4 + 2 * i) for i in range(len(pages)))
    objects = [b"<</Type/Catalog/Pages 2 0 R>>"]
    objects += [b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages)), font]
    for page in pages:
        if not isinstance(page, bytes):
            drawn = (f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET" for x, y, size, text in page)
            page = "\n".join(drawn).encode()
        packed = zlib.compress(page)
        objects += [
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R"
            b"/Resources<</Font<</F 3 0 R>>>>>>" % (len(objects) + 2),
            b"<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream" % (len(packed), packed),
        ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    path.write_bytes(b"%PDF-1.4\n" + body + b"trailer<</Root 1 0 R" + trailer + b">>\n%%EOF")
    return path


def column(x, top, lines, size=10):
    return [(x, top - 12 * row, size, line) for row, line in enumerate(lines)]


LAUNCH = "The launch has moved to May because the supplier is late."
