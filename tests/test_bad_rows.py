"""A bad row or file costs only itself, and no table is silently misread."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from extsum.common.errors import UserError
from extsum.documents.columns import Columns, Wanted
from extsum.documents.reader import Reader
from extsum.text.language import Language

TRAINING = Wanted(Columns(), training=True)


def documents(path, data, **columns):
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return list(Reader(path, Wanted.unlabelled(**columns)))


def good_row(name, i):
    row = {"id": i, "text": f"Café {i} is open.", "summary": "Open."}
    return json.dumps(row, ensure_ascii=False) if "json" in name else "{id},{text},x".format(**row)


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("a.csv", b"500,bad \xff byte,x", "not text"),
        ("a.csv", b"500,too,many,cells", "4 cells"),
        ("a.csv", b'500,"never closed,x', "double quote"),
        ("a.jsonl", b'{"id": 500, "text": "bad \xff byte"}', "not text"),
        ("a.jsonl", b'{"id": 500, "text": "cut sho', "not valid JSON"),
        ("a.jsonl", b'{"id": 500, "text": 3, "summary": "x"}', "must be text"),
        ("a.jsonl", b'{"id": 500, "body": "x"}', "no column"),
        ("a.json", b'{"id": 500, "text": "bad \xff byte"}', "not text"),
        ("a.json", b'{"id": 500, "text": ', "not valid JSON"),
    ],
)
def test_one_bad_row_in_a_thousand(tmp_path, name, bad, cause):
    lines = [bad if i == 500 else good_row(name, i).encode() for i in range(1000)]
    header = [b"id,text,summary"] * (name == "a.csv")
    found = documents(tmp_path / name, b"\n".join(header + lines))
    assert [d.id for d in found] == list(map(str, range(1000)))
    assert [d.text for d in found] == [f"Café {i} is open." * (i != 500) for i in range(1000)]
    assert [d.id for d in found if d.error] == ["500"]
    assert cause in found[500].error and name in found[500].error
    with pytest.raises(UserError, match=cause):
        list(Reader(tmp_path, TRAINING))


def test_a_bad_row_never_takes_another_cell_for_its_id(tmp_path):
    found = documents(tmp_path / "a.csv", 'text,id\n"Open, and never closed,7\nGood.,8\n')
    assert [(d.id[-7:], d.text) for d in found] == [("a.csv:1", ""), ("8", "Good.")]


def test_bad_files_in_a_folder(tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG")
    (tmp_path / "b.txt").symlink_to("nowhere")
    (tmp_path / "c.csv").write_text("name,age\nAda,36\n")
    (tmp_path / "d.txt").write_bytes(bytes(range(256)))
    (tmp_path / "e.txt.gz").write_bytes(gzip.compress(b"Cut short.")[:-9])
    (tmp_path / "f\udcff.txt").write_text("Its name is not text.")
    (tmp_path / "g.txt").write_text("Good.")
    *bad, good = Reader(tmp_path, Wanted.unlabelled())
    assert [(d.id[0], d.text) for d in bad if d.error] == [(name, "") for name in "abcdef"]
    assert (good.text, good.error) == ("Good.", None)


def test_text_beside_a_story_is_a_document_whatever_its_name(tmp_path):
    (tmp_path / "a.story").write_text("Body.\n@highlight\nGist")
    (tmp_path / "training-plan.txt").write_text("Run on Monday.")
    assert [d.id for d in Reader(tmp_path, Wanted.unlabelled())] == ["a", "training-plan.txt"]


@pytest.mark.parametrize("pattern", ["data/*.csv", "data/", "*.csv", "data/*/b*", "**/*.csv"])
def test_a_descriptor_reads_the_files_that_the_hub_sends(tmp_path, pattern):
    from huggingface_hub.utils import filter_repo_objects

    names = ["data/a.csv", "data/x/b.csv", "data/x/y/b.csv", "more/data/c.csv", "z.csv"]
    for name in names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"text,summary\n{name},x\n")
    sent = list(filter_repo_objects(names, allow_patterns=pattern))
    assert [d.text for d in Reader(tmp_path, TRAINING, pattern)] == sent


@pytest.mark.parametrize("names", ["document,content", "article,body"])
def test_a_column_of_names_is_not_taken_for_the_text(tmp_path, names):
    table = f"{names},summary\nreport 1.pdf,The dam held. Nobody was hurt.,Held.\n"
    (found,) = documents(tmp_path / "a.csv", table)
    short, long = names.split(",")
    assert f"'{short}' holds short values" in found.error and f"'{long}'" in found.error
    assert documents(tmp_path / "a.csv", table, text=long)[0].text.startswith("The dam")


def test_quotes_in_an_unquoted_tsv_are_text(tmp_path):
    texts = ['"It opens', "plain", 'a pipe of 5"', '"Yes," she said.', '"Never closed', "last"]
    table = "id\ttext\n" + "".join(f"{i}\t{text}\n" for i, text in enumerate(texts))
    assert [d.text for d in documents(tmp_path / "a.tsv", table)] == texts


def test_prose_with_tabs_is_one_document(tmp_path):
    text = "\tThe text begins.\nAda\tHello there.\nTom\tHello.\n"
    assert [d.text for d in documents(tmp_path / "a.txt", text)] == [text]


@pytest.mark.parametrize("printed", [list, np.array, json.dumps])
def test_a_list_that_pandas_printed_is_a_list(tmp_path, printed):
    sentences = ["It's [one]. Still one.", 'She said "two" 😀', "three " * 20]
    pd.DataFrame({"text": [printed(sentences), "[sic] 'Plain' [1]"]}).to_csv(tmp_path / "a.csv")
    found = Reader(tmp_path, Wanted.unlabelled())
    assert [d.text for d in found] == [sentences, "[sic] 'Plain' [1]"]


def test_nan_is_an_empty_cell_in_both_kinds_of_json(tmp_path):
    rows = [{"id": float("nan"), "text": "One."}, {"id": "b", "text": float("nan")}]
    array = documents(tmp_path / "a.json", json.dumps(rows))
    lines = documents(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)))
    for found in (array, lines):
        assert [(d.id[-2:], d.text, d.error) for d in found] == [
            (":1", "One.", None),
            ("b", "", None),
        ]


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_a_json_array_longer_than_one_read(tmp_path, indent):
    rows = [{"text": f"{i} é " * (i * 60), "more": [{"a": True}] * 50} for i in range(100)]
    found = documents(tmp_path / "a.json", json.dumps(rows, indent=indent))
    assert [d.cells for d in found] == rows


def test_a_row_keeps_its_cells_and_language(tmp_path):
    rows = [{"ID": 7, "Article": "Ja.", "language": name} for name in ("German", "Python")]
    german, other = documents(tmp_path / "a.json", json.dumps(rows))
    assert (german.cells, german.id_column, german.text_column) == (rows[0], "ID", "Article")
    assert (german.language, other.language) == ("de", None)
    named = documents(tmp_path / "a.json", json.dumps(rows), language="language")
    assert "'Python' is not a language" in named[1].error


def test_languages_by_any_usual_name():
    check = TypeAdapter(Language).validate_python
    assert {check(name) for name in ("en", "EN", "eng", "english", "en-GB", "en_US")} == {"en"}
    assert [check(name) for name in ("ger", "zh-Hant", "yue")] == ["de", "zh", "yue"]
    with pytest.raises(ValidationError, match="not a language"):
        check("englsh")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_encoding_may_show_only_late_in_a_file(tmp_path, encoding):
    text = "Plain words. " * 100_000 + "It’s a “naïve” café, and it costs £5."
    assert documents(tmp_path / "a.txt", text.encode(encoding))[0].text == text


@settings(max_examples=300, derandomize=True)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")))
def test_valid_utf8_is_never_misread(tmp_path_factory, text):
    assert documents(tmp_path_factory.getbasetemp() / "a.md", text)[0].text == text
