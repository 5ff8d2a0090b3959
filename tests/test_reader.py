import csv
import gzip
import hashlib
import io
import json
import os
import re

import pandas as pd
import pytest
import torch
from support import defaults, write_rows

from extsum.common.errors import UserError
from extsum.documents.columns import Wanted
from extsum.documents.reader import Reader
from extsum.text.blocks import MAX_CHARACTERS

ROWS = [
    ["007", 'Größe, "quoted"; and\ttabbed.\nA second line.', "Short."],
    ["NA", "", "No text."],
    ["1.10", "null", "None"],
]
RECORDS = [dict(zip(("id", "text", "summary"), row, strict=True)) for row in ROWS]


def reader(path, **columns):
    return Reader(path, Wanted(defaults("data", columns=columns).columns, training=True))


def read(path, **columns):
    return [[d.id, d.text, *d.references] for d in reader(path, **columns)]


def table(separator=",", header=("id", "text", "summary"), above=(), between=()):
    text = io.StringIO()
    rows = [*above, header, ROWS[0], *between, *ROWS[1:], *between]
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


SAVED = {
    "plain.csv": table(),
    "semicolons.csv": table(";"),
    "bars.csv": table("|"),
    "tabs.csv": table("\t"),
    "tabs.tsv": table("\t"),
    "bom.csv": "\ufeff" + table(),
    "crlf.csv": table().replace("\n", "\r\n"),
    "cr.csv": table().replace("\n", "\r"),
    "empty-rows.csv": table(above=[[]], between=[[], ["", "", ""], [" "]]),
    "title.csv": table(above=[["Export, March", "", ""], ["Summary"], []]),
    "hint.csv": "sep=;\n" + table(";"),
    "padded.csv": table(header=(" id", " text ", "summary ")),
    "UPPER.CSV": table(header=("ID", "Article", "HIGHLIGHTS")),
    "rows.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "number-id.jsonl": "\n".join(map(json.dumps, RECORDS)).replace('"1.10"', "1.10"),
    "array.json": "\ufeff\n" + json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "rows.ndjson": "\n".join(map(json.dumps, RECORDS)),
    "array.jsonl": json.dumps(RECORDS, indent=2),
    "lines.json": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", SAVED)
@pytest.mark.parametrize("packed", [False, True])
def test_one_table_however_it_was_saved(tmp_path, name, packed):
    path, data = tmp_path / (name + ".gz" * packed), SAVED[name].encode()
    path.write_bytes(gzip.compress(data) if packed else data)
    assert read(path) == ROWS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("name", "separator"), [("a.csv", ";"), ("a.txt", "\t")])
def test_a_table_as_excel_and_notepad_save_it(tmp_path, encoding, name, separator):
    (tmp_path / name).write_bytes(table(separator).encode(encoding))
    assert read(tmp_path) == ROWS


def test_parquet(tmp_path):
    pd.DataFrame(RECORDS).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.parquet.gz").write_bytes(gzip.compress((tmp_path / "a.parquet").read_bytes()))
    assert read(tmp_path) == ROWS + ROWS


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b"text,summary\nx\0,y\n", "a.csv, line 2: .*not text"),
        ("a.csv", b"body,gist\nx,y\n", "columns are: 'body', 'gist'.*data.columns.text"),
        ("a.csv", b"text,article,summary\nx,y,z\n", "several columns could be the text"),
        ("a.csv", b"text,text,summary\nx,y,z\n", "several columns could be the text"),
        ("a.csv", b"text,summary\nx,y\nx,y,z\n", "line 3: 3 cells where the header has 2"),
        ("a.csv", b"text,summary\nx\n", "line 2: 1 cells"),
        ("a.csv", b'text,summary\nx,y\n"open,y\nx,y\n', "line 3: .*double quote"),
        ("a.csv.gz", gzip.compress(table().encode())[:-9], "a.csv.gz: Compressed file ended"),
        ("a.jsonl", b'{"text": "x", "summary": "y"}\n{"text": \n', "line 2: not valid JSON"),
        ("a.jsonl", b'{"text": "x", "summary": "y"}\n{"body": "y"}', "line 2: no column for"),
        ("a.jsonl", b'{"text": {"a": 1}, "summary": "y"}', "line 1: 'text' must be text"),
        ("a.jsonl", b'{"text": "\\ud800", "summary": "y"}', "line 1: .*not a whole character"),
        ("a.jsonl", b'["x"]', "line 1: a row must be an object"),
        ("a.json", b'[{"text": "x", "summary": "y"}, {"text"', "row 2: not valid JSON"),
        ("a.parquet", b"nonsense", "a.parquet: not a readable Parquet"),
        ("a.png", b"PNG", "a.png: not a format"),
        ("a.txt", b"Alone.", "needs a.summary.txt"),
        ("a.source", b"Alone.", "no a.target"),
    ],
)
def test_bad_input_is_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UserError, match=message):
        read(tmp_path)


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.jsonl"])
def test_a_document_past_the_limit_is_refused(tmp_path, name):
    text = "a" * (MAX_CHARACTERS + 1)
    content = {"a.txt": text, "a.csv": f"text\n{text}", "a.jsonl": json.dumps({"text": text})}
    (tmp_path / name).write_text(content[name])
    (document,) = Reader(tmp_path, Wanted.unlabelled())
    assert re.search(f"{name}.*limit of 20,000,000", document.error)


def test_several_references(tmp_path):
    rows = [
        {"id": 1, "text": ["A.", "B."], "summary": ["One.", "Two."]},
        {"id": 2, "text": "A.", "summary": [["One."], ["Two."]]},
        {"id": 3, "text": "A.", "references": ["One.", "Two."]},
    ]
    assert read(write_rows(tmp_path / "a.jsonl", rows)) == [
        ["1", ["A.", "B."], ["One.", "Two."]],
        ["2", "A.", ["One."], ["Two."]],
        ["3", "A.", "One.", "Two."],
    ]
    (tmp_path / "b.csv").write_text("id,Body,x,y\n1,A.,One.,Two.\n")
    assert read(tmp_path / "b.csv", text="body", summary=["x", "y"]) == [
        ["1", "A.", "One.", "Two."]
    ]


def test_stories_with_url_lists(tmp_path):
    names = [hashlib.sha1(f"http://example.invalid/{i}".encode()).hexdigest() for i in range(3)]
    for name in names:
        (tmp_path / f"{name}.story").write_text("Body.\n\n@highlight\n\nOne\n\n@highlight\n\nTwo")
    (tmp_path / "mapping_train.txt").write_text("http://example.invalid/0\n")
    (tmp_path / "all_val.txt").write_text("http://example.invalid/1\r\n")
    stories = reader(tmp_path)
    found = {d.id: (d.split, d.text.strip(), d.references) for d in stories}
    assert found == {
        names[0]: ("train", "Body.", [["One", "Two"]]),
        names[1]: ("validation", "Body.", [["One", "Two"]]),
    }
    assert stories.skipped == {"in_no_url_list": 1}


def test_bertsum_shards(tmp_path):
    for shard in (10, 2):
        row = {"src": [["shard", str(shard)], ["b"]], "tgt": [["c", "d"], ["e"]]}
        (tmp_path / f"x.train.{shard}.json").write_text(json.dumps([row]))
    row = {"src": [1], "tgt": [2], "src_txt": ["a b", "c"], "tgt_txt": "d<q>e", "clss": [0]}
    torch.save([row], tmp_path / "x.valid.0.bert.pt")
    assert [(d.split, d.text, d.references) for d in reader(tmp_path)] == [
        ("x.train", ["shard 2", "b"], [["c d", "e"]]),
        ("x.train", ["shard 10", "b"], [["c d", "e"]]),
        ("x.valid", ["a b", "c"], [["d", "e"]]),
    ]


def test_a_shard_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save([Trap()], tmp_path / "x.bert.pt")
    with pytest.raises(UserError, match="not a BertSum shard"):
        read(tmp_path / "x.bert.pt")
    assert not (tmp_path / "ran").exists()


def test_aligned_lines(tmp_path):
    (tmp_path / "val.source").write_text("One\u2028line.\nTwo.\n")
    (tmp_path / "val.target").write_text("1\n2\n\n")
    assert [(d.text.strip(), d.references[0].strip()) for d in reader(tmp_path)] == [
        ("One\u2028line.", "1"),
        ("Two.", "2"),
    ]
    (tmp_path / "val.target").write_text("1\n")
    with pytest.raises(UserError, match="line 2: val.target has another number of lines"):
        read(tmp_path)


def test_a_folder_of_text_files(tmp_path):
    (tmp_path / "train").mkdir()
    (tmp_path / "train/test-plan.md").write_bytes(b"Body.\r\n")
    (tmp_path / "train/test-plan.summary.txt").write_text("Gist.")
    (tmp_path / "README.md").write_text("About this corpus.")
    (tmp_path / ".DS_Store").write_bytes(b"\0")
    assert [(d.id, d.split, d.text, d.references) for d in reader(tmp_path)] == [
        ("train/test-plan.md", "train", "Body.\r\n", ["Gist."])
    ]
    assert len(list(Reader(tmp_path, Wanted.unlabelled()))) == 3


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        (
            "a.tsv",
            "title\ttext\nA\tOne.\nB\tBy image, text, id.\n",
            ["One.", "By image, text, id."],
        ),
        ("a.csv", 'title,text\nA,"One\nand, text, too"\n', ["One\nand, text, too"]),
        ("a.csv", "Article,,\nid,text,more\n1,One.,x\n", ["One."]),
        ("a.csv", "My export\n\ntext\nOne.\nDocument\n", ["One.", "Document"]),
        ("a.jsonl", '{"id": "a", "text": "One."}\n{"id": "b"}', ["One.", ""]),
        ("a.csv", "name,body\nA,One.\nC,Article\nD,Last.\n", None),
        ("a.csv", "type,body\narticle,One.\nreport,Two.\n", None),
    ],
)
def test_a_row_of_data_is_never_taken_for_the_header(tmp_path, name, content, texts):
    (tmp_path / name).write_text(content)
    documents = Reader(tmp_path, Wanted.unlabelled())
    if texts:
        assert [document.text for document in documents] == texts
    else:
        (document,) = documents
        assert re.search("line 1: no column for the text.*'body'", document.error)
