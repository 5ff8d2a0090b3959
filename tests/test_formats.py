"""Each format, from a small file that the test writes itself."""

import gzip
import pickle
import time
import zipfile

import docx
import openpyxl
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_files import LAUNCH, STORY, choices, column, write_pdf

import extsum
from extsum.documents.columns import Columns, Wanted
from extsum.documents.formats import FORMATS
from extsum.documents.reader import Reader
from extsum.text.sentences import split


def test_a_scan_and_a_locked_file_say_so(tmp_path):
    with pytest.raises(extsum.UserError, match="a.pdf: it has no text.*OCR"):
        extsum.read(write_pdf(tmp_path / "a.pdf", [b"0 0 100 100 re f"]))
    key = b"<" + b"ab" * 32 + b">"
    lock = b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%s/U%s>>" % (key, key)
    with pytest.raises(extsum.UserError, match="b.pdf: it is locked"):
        extsum.read(write_pdf(tmp_path / "b.pdf", [column(72, 700, STORY)], lock))
    office = b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le")
    (tmp_path / "c.docx").write_bytes(office)
    with pytest.raises(extsum.UserError, match="c.docx: it is locked"):
        extsum.read(tmp_path / "c.docx")


def test_word(tmp_path):
    document = docx.Document()
    document.add_paragraph("Flood report\t2")
    document.add_heading("Flood report.")
    document.add_paragraph(STORY[0])
    for cell in document.add_table(1, 2).rows[0].cells:
        cell.text = "This is in a table."
    document.add_paragraph("Close the weir", style="List Bullet")
    document.add_paragraph("The weir in March.", style="Caption")
    changed = """<w:body {}><w:p><w:pPr><w:rPr><w:del/></w:rPr></w:pPr>
        <w:r><w:t xml:space="preserve">It costs </w:t></w:r></w:p>
        <w:p><w:del><w:r><w:delText>five</w:delText></w:r></w:del>
        <w:moveFrom><w:r><w:t>moved</w:t></w:r></w:moveFrom>
        <w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r>
        <w:ins><w:r><w:t>nine</w:t></w:r></w:ins><w:r><w:t> pounds.</w:t></w:r></w:p></w:body>"""
    document.element.body.extend(parse_xml(changed.format(nsdecls("w"))))
    document.save(tmp_path / "a.docx")
    expected = [STORY[0], "Close the weir", "It costs nine pounds."]
    assert choices(tmp_path / "a.docx") == dict.fromkeys(expected, {"section": "Flood report."})


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_web_page(tmp_path, encoding):
    story = [*STORY, "The café on the mayor’s corner stayed open throughout the flood."]
    page = f"""<html><head><title>News</title><script>var a = "Not this.";</script></head><body>
        <nav><a href="/">Go to the home page.</a></nav>
        <article><h1>Bridges closed</h1>{"".join(f"<p>{s}</p>" for s in story)}
        <figure><img src="a.png"><figcaption>The weir in March.</figcaption></figure>
        <table><tr><td>Mill Lane is shut.</td><td>Since Monday.</td></tr></table>
        <pre><code>close(bridge). Now.</code></pre></article>
        <aside class="related"><p><a href="/b">Ten rivers that you must see.</a></p></aside>
        <div id="comments"><p>First! I think that the council is useless.</p></div>
        <footer><p>All rights are reserved.</p></footer></body></html>"""
    (tmp_path / "a.html").write_bytes(page.encode(encoding))
    assert choices(tmp_path / "a.html") == dict.fromkeys(story, {"section": "Bridges closed"})


def test_a_very_short_page_keeps_its_blocks(tmp_path):
    page = "<nav>Go home.</nav><h1>Rain</h1><p>It fell.</p><p>Follow us for more news.</p>"
    (tmp_path / "a.html").write_text(f"<html><body>{page}<footer>Ours.</footer></body></html>")
    assert choices(tmp_path / "a.html") == {"It fell.": {"section": "Rain"}}


def test_the_pictures_of_a_saved_page_are_no_documents(tmp_path):
    (tmp_path / "a.html").write_text("<p>It rained.</p>")
    for name in ("a_files/b.png", "case_files/c.txt"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("It dried.")
    found = Reader(tmp_path, Wanted.unlabelled())
    assert [(d.id, d.text) for d in found] == [
        ("a.html", "It rained."),
        ("case_files/c.txt", "It dried."),
    ]


def write_book(path, chapters, **more):
    items = "".join(
        f'<item id="{name}" href="{name}%201.xhtml" media-type="application/xhtml+xml"/>'
        for name in sorted(chapters)
    )
    spine = "".join(f'<itemref idref="{name}"/>' for name in chapters)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("META-INF/container.xml", '<c><rootfile full-path="b/a.opf"/></c>')
        book.writestr("b/a.opf", f"<package>{items}{spine}</package>")
        for name, body in chapters.items():
            page = f'<?xml version="1.0"?><html><head><title/></head><body>{body}</body></html>'
            book.writestr(f"b/{name} 1.xhtml", page)
        for name, content in more.items():
            book.writestr(f"META-INF/{name}.xml", content)
    return path


def test_book(tmp_path):
    chapters = {
        "z": '<p><a href="y">Go to the flood.</a></p>',
        "y": '<h2>One</h2><p>It <i>rain</i>ed<span class="pagenum">{4}</span> a&nbsp;lot.</p>',
        "x": '<h2>Two</h2><p>It dried.</p><aside epub:type="footnote">Slowly.</aside>',
    }
    assert list(choices(write_book(tmp_path / "a.epub", chapters)).items()) == [
        ("It rained a lot.", {"section": "One"}),
        ("It dried.", {"section": "Two"}),
    ]
    lock = '<e><CipherReference URI="b/y%201.xhtml"/></e>'
    with pytest.raises(extsum.UserError, match="locked"):
        extsum.read(write_book(tmp_path / "b.epub", chapters, encryption=lock))


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    for name in ("March", "April"):
        sheet = book.create_sheet(name)
        for row in (["Summary"], [], ["ID", "Text", "Summary"], [7, f"{name}_x000D_", "A."], []):
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    found = list(Reader(tmp_path, Wanted(Columns(), training=True)))
    assert [(d.id, d.text, d.references) for d in found] == [
        ("7", "March\r", ["A."]),
        ("7", "April\r", ["A."]),
    ]
    assert found[1].where.endswith("sheet April, row 4") and found[1].cells["ID"] == 7


def test_any_format_has_its_reference_beside_it_and_keeps_its_blocks(tmp_path):
    write_pdf(tmp_path / "a.pdf", [column(72, 700, STORY)])
    (tmp_path / "a.summary.txt").write_text("It flooded.")
    (document,) = Reader(tmp_path, Wanted(Columns(), training=True))
    assert document.references == ["It flooded."]
    copy = pickle.loads(pickle.dumps(document.text))
    assert split(copy, "en").sentences == STORY
    assert split(copy, "en").place(3) == {"page": 1}


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.epub", "a.pdf", "a.html.gz", "a.eml.gz"])
def test_a_small_file_that_unpacks_past_the_limit_is_refused_quickly(tmp_path, name):
    path, huge = tmp_path / name, b"word " * 11_000_000
    if name == "a.pdf":
        write_pdf(path, [b"BT /F 9 Tf (" + huge + b") Tj ET"])
    elif name.endswith(".gz"):
        path.write_bytes(gzip.compress(huge))
    else:
        write_book(path, {"a": huge.decode()})
    start = time.process_time()
    (document,) = Reader(path, Wanted.unlabelled())
    assert "limit" in document.error and name in document.error
    assert time.process_time() - start < 2


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.sampled_from([*FORMATS, ".xlsx"]), st.binary() | st.text().map(str.encode))
def test_any_bytes_give_a_text_or_an_error_that_names_the_file(tmp_path_factory, kind, content):
    path = tmp_path_factory.getbasetemp() / f"any{kind}"
    path.write_bytes(content)
    (document,) = Reader(path, Wanted.unlabelled())
    assert document.error is None or document.error.startswith(str(path))
    assert "".join("".join(split(document.text, "en").sentences).split()) == "".join(
        document.text.split()
    )


def test_a_sentence_that_a_typist_broke_over_two_paragraphs_is_whole(tmp_path):
    document = docx.Document()
    document.add_paragraph("Pour two litres of water into the flask and stir well. Warm it to")
    document.add_paragraph("40 degrees over a low flame.")
    document.add_paragraph("What the second batch showed us about heat and about stirring")
    document.add_paragraph("12 flasks cracked.")
    document.save(tmp_path / "steps.docx")
    sentences = split(extsum.read(tmp_path / "steps.docx"), "en").sentences
    assert (sentences[1], sentences[-1]) == (
        "Warm it to 40 degrees over a low flame.",
        "12 flasks cracked.",
    )


def test_a_power_stays_a_power(tmp_path):
    before, after = "The water of the pool held 10", " bacteria in each of 100 samples."
    (tmp_path / "a.html").write_text(f"<p>{before}<sup><i>6</i></sup>{after}</p>")
    document = docx.Document()
    paragraph = document.add_paragraph(before)
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run(after)
    document.save(tmp_path / "a.docx")
    drawn = f"BT /F 10 Tf 72 700 Td ({before}) Tj /F 7 Tf 4 Ts (6) Tj /F 10 Tf 0 Ts ({after}) Tj ET"
    write_pdf(tmp_path / "a.pdf", [drawn.encode()])
    for name in ("a.html", "a.docx", "a.pdf"):
        assert extsum.summarize(extsum.read(tmp_path / name)) == f"{before}⁶{after}"


@pytest.mark.parametrize(
    "attribute", ['style="page-break-before:always"', 'class="pagebreak"', 'style="z-index:2"']
)
def test_how_a_part_is_printed_hides_no_text(tmp_path, attribute):
    formula = "<math><mi>F</mi><annotation>{\\displaystyle F}</annotation></math>"
    load = f'The load is <span style="display: none">{formula}</span> for each metre.'
    page = f'<div {attribute}><p>{LAUNCH}<span class="pagenum">7</span></p><p>{load}</p></div>'
    (tmp_path / "a.html").write_text(page)
    assert list(choices(tmp_path / "a.html")) == [LAUNCH, "The load is F for each metre."]


def test_lists_without_full_stops_can_be_chosen(tmp_path):
    points = [
        "Search is three times faster on large projects",
        "Dates are shown in the zone of the reader",
        "Exports keep all of their formulas and charts",
    ]
    items = "".join(f"<li>{point}</li>" for point in points)
    (tmp_path / "a.html").write_text(f"<h1>New</h1><ul>{items}</ul><p>{LAUNCH}</p>")
    page = [(72, 720, 16, "New"), *column(95, 700, points), (72, 640, 10, LAUNCH)]
    for path in (tmp_path / "a.html", write_pdf(tmp_path / "a.pdf", [page])):
        assert list(choices(path)) == [*points, LAUNCH]


def test_word_keeps_symbols_equations_long_cells_and_speakers(tmp_path):
    document = docx.Document()
    topic, minutes = document.add_table(1, 2).rows[0].cells
    topic.text, minutes.text = "Floods", " ".join([*STORY * 5, LAUNCH])
    document.add_paragraph("Ana Ruiz   0:03\nWe should close the weir.")
    document.add_paragraph("We met at  10:30 and left.")
    signs = """<w:p {}><w:r><w:t xml:space="preserve">Grains of 5 </w:t>
        <w:sym w:font="Symbol" w:char="F06D"/><w:t xml:space="preserve">m pass if </w:t></w:r>
        <m:oMath><m:r><m:t>x=</m:t></m:r><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num>
        <m:den><m:r><m:t>2</m:t></m:r></m:den></m:f></m:oMath><w:r><w:t>.</w:t></w:r></w:p>"""
    document.element.body.insert(0, parse_xml(signs.format(nsdecls("w", "m"))))
    document.save(tmp_path / "a.docx")
    found = choices(tmp_path / "a.docx")
    assert LAUNCH in found and "Grains of 5 μm pass if x=1/2." in found
    assert "We met at 10:30 and left." in found
    assert found["We should close the weir."].items() >= {("speaker", "Ana Ruiz"), ("time", "0:03")}


def test_markdown_comments_badges_and_contents_stay_out(tmp_path):
    lines = ["# Weir [![CI](a.svg)](b)", "<!--\nDo not publish.\n\nIt is secret.\n-->"]
    (tmp_path / "a.md").write_text("\n\n".join([*lines, "- [How to use it](#use)", LAUNCH]))
    assert choices(tmp_path / "a.md") == {LAUNCH: {"section": "Weir"}}


def test_running_text_after_a_bibliography_needs_no_heading(tmp_path):
    more = " ".join([*STORY * 3, LAUNCH])
    (tmp_path / "a.md").write_text(f"# References\n\nAmes, R. (2020). Weirs.\n\n{more}")
    assert list(choices(tmp_path / "a.md")) == [*STORY, LAUNCH]


@pytest.mark.parametrize("mark", ["1", "[1]", "1,2", "3-5"])
def test_a_raised_citation_still_ends_its_sentence(tmp_path, mark):
    cited = [
        f"<p>{STORY[0]}<sup>{mark}</sup> {STORY[1]}</p>",
        f"<p>It was shut.<sup>{mark}</sup></p>",
    ]
    (tmp_path / "a.html").write_text(f"{cited[1]}{cited[0]}<p>{LAUNCH}</p>")
    found = [sentence.rpartition(".")[0] + "." for sentence in choices(tmp_path / "a.html")]
    assert found == ["It was shut.", *STORY[:2], LAUNCH]
