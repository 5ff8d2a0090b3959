import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import REPO, WORDS, Project, defaults, write_rows

from extsum.common.errors import UserError
from pipeline.preparing.copies import clusters, signature
from pipeline.preparing.sources import open_parts
from pipeline.preparing.splits import Splits
from pipeline.stage.params import load_params
from pipeline.stage.prepared import read_split


def rows(numbers, **more):
    return [{"id": n, "text": f"Document {n}.", "summary": "Gist."} | more for n in numbers]


def splits_of(path, **changes):
    data = defaults("data", corpus=str(path), **changes)
    return Splits(open_parts(data)[0], data)


def placed(path, **changes):
    return {row.document.id: row.split for row in splits_of(path, **changes)}


def set_names(path):
    return [row.test_set for row in splits_of(path) if row.split == "test"]


def test_adding_rows_moves_no_old_row(tmp_path):
    before = placed(write_rows(tmp_path / "my_test_data.jsonl", rows(range(500))))
    after = placed(write_rows(tmp_path / "more.jsonl", rows(range(999, -1, -1))))
    assert before.items() <= after.items()
    assert 70 < list(after.values()).count("test") < 130
    assert 70 < list(after.values()).count("validation") < 130


def test_only_the_missing_split_is_made(tmp_path):
    write_rows(tmp_path / "Training/part.jsonl", rows(range(100)))
    write_rows(tmp_path / "test-00000-of-00001.jsonl", rows([100]))
    found = placed(tmp_path)
    assert [id for id, split in found.items() if split == "test"] == ["100"]
    assert "validation" in found.values()


def test_a_split_column(tmp_path):
    path = tmp_path / "a.jsonl"
    write_rows(path, rows([0], split=" Train") + rows([1], split="dev") + rows([2], split="TEST"))
    assert placed(path) == {"0": "train", "1": "validation", "2": "test"}
    write_rows(path, rows([0], split="train") + rows([1], split="holdout"))
    with pytest.raises(UserError, match="line 2: the split 'holdout'"):
        placed(path)


def test_named_id_and_split_columns_and_a_validation_limit(tmp_path):
    parts = ["train", "dev", "dev", "test"]
    given = [rows([n], key=f"k{n}", part=part, split="x")[0] for n, part in enumerate(parts)]
    path, columns = write_rows(tmp_path / "a.jsonl", given), {"id": "key", "split": "part"}
    found = placed(path, columns=columns, limit={"validation": 1, "take": "first"})
    assert found == {"k0": "train", "k1": "validation", "k3": "test"}


def test_the_validation_share_moves_no_test_row(tmp_path):
    path = write_rows(tmp_path / "a.jsonl", rows(range(1000)))
    before, after = placed(path), placed(path, split={"validation": 0.4})
    assert 350 < list(after.values()).count("validation") < 450
    assert all((before[id] == "test") == (after[id] == "test") for id in before)


def test_a_file_of_no_split_is_not_trained_on(tmp_path):
    write_rows(tmp_path / "train.jsonl", rows(range(50)))
    write_rows(tmp_path / "eval.jsonl", rows([50]))
    with pytest.raises(UserError, match="eval.jsonl, line 1 belongs to no split"):
        placed(tmp_path)


def test_an_empty_split_names_its_setting(tmp_path):
    with pytest.raises(UserError, match="test split is empty.*data.split.test"):
        placed(write_rows(tmp_path / "a.jsonl", rows(range(50))), split={"test": 0})


def test_every_row_is_counted(tmp_path):
    odd = [
        {"id": "", "text": "", "summary": None},
        {"id": "a", "text": " ", "summary": "x"},
        {"id": "b", "text": "No gist.", "summary": ""},
        {"id": "c", "text": "Short.", "summary": "x"},
        {"id": "d", "text": "Far too many words.", "summary": "x"},
        {"id": "e", "text": ["DOCUMENT", "23 ."], "summary": "x"},  # past the test limit
    ]
    write_rows(tmp_path / "train.jsonl", odd + rows([1, 2, 3, 10]))
    write_rows(tmp_path / "val.jsonl", rows([10]))
    write_rows(tmp_path / "test.jsonl", [*odd[1:3], *rows([22, 23])])
    splits = splits_of(
        tmp_path, min_words=2, max_words=3, limit={"train": 2, "test": 3, "take": "first"}
    )
    assert [row.document.id for row in splits] == ["a", "b", "22", "1", "2", "10"]
    assert splits.report() == {
        "read": 15,
        "kept": {"train": 2, "validation": 1, "test": 3},
        "dropped": {
            "empty_row": 1,
            "empty_text": 1,
            "no_reference": 1,
            "over_limit": 2,
            "over_max_words": 1,
            "repeats_held_out": 2,
            "under_min_words": 1,
        },
        "overlap": {"validation_in_train": 1, "test_in_train": 1},
    }


def test_the_default_corpus():
    splits = splits_of(REPO / "data/corpora/aclsum.yaml")
    assert all(len(row.document.references[0]) == 3 for row in splits)
    assert splits.kept == {"train": 100, "validation": 50, "test": 100}


def test_a_hub_corpus_from_a_local_stand_in(tmp_path, encoder):
    commit, files, asked = "ab" * 20, {}, []
    for number, split in enumerate(["train", "validation", "test"]):
        table = pd.DataFrame({"id": [split], "article": [f"Ban {number}."], "highlights": ["Ban."]})
        for version in ("1.0.0", "3.0.0"):
            files[f"{version}/{split}-00000-of-00001.parquet"] = table.to_parquet()
    listing = [
        {"type": "file", "path": name, "size": len(data), "oid": f"{i:040x}"}
        for i, (name, data) in enumerate(files.items())
    ]

    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            name = self.path.partition(f"/resolve/{commit}/")[2]
            info = {"id": "x", "sha": commit, "siblings": [{"rfilename": name} for name in files]}
            body = (
                files.get(name) or json.dumps(listing if "/tree/" in self.path else info).encode()
            )
            self.send_response(200)
            self.send_header("Content-Length", len(body))
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", f'"{list(files).index(name):040x}"' if name else '"0"')
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

    project = Project(tmp_path).copy_settings().use_tiny(encoder)
    project.set(data__corpus=str(REPO / "data/corpora/cnn_dailymail.yaml"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.env["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        project.env["HF_HOME"] = str(tmp_path / "hub")
        project.process("preprocess")
        server.shutdown()
    assert [e.sentences for e in read_split(tmp_path / "data/prepared", "test")] == [["Ban 2."]]
    assert project.json("data/prepared/setup/setup.json")["corpus"].endswith(f"dailymail@{commit}")
    assert not any("1.0.0" in path for path in asked)


def test_the_test_limit_applies_to_each_set(tmp_path):
    write_rows(tmp_path / "train.jsonl", rows(range(100)))
    write_rows(tmp_path / "test-a.jsonl", rows([100, 101]))
    write_rows(tmp_path / "test-b.jsonl", rows([102, 103]))
    found = placed(tmp_path, limit={"test": 1, "take": "first"})
    assert [id for id, split in found.items() if split == "test"] == ["100", "102"]


def test_a_made_test_split_is_one_set_of_fresh_labelled_rows(tmp_path):
    write_rows(tmp_path / "train-old.jsonl", rows(range(100)) + rows(range(100, 200), summary=""))
    write_rows(tmp_path / "train-new.jsonl", rows(range(200, 400)))
    write_rows(tmp_path / "dev.jsonl", rows(range(300, 400)))
    tested = [row for row in splits_of(tmp_path) if row.split == "test"]
    assert {int(row.document.id) // 100 for row in tested} == {0, 2}
    assert {row.test_set for row in tested} == {"test"}


def test_the_names_of_test_sets(tmp_path):
    write_rows(tmp_path / "train.jsonl", rows(range(100)))
    for number, name in enumerate(["test/legal", "test/news_1", "test/news_2", "test-web"], 100):
        write_rows(tmp_path / f"{name}.jsonl", rows([number, -number], split="Test"))
    assert set_names(tmp_path)[::2] == ["test/legal", "test/news", "test/news", "test-web"]


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("test/patient{n}-smith.json", "test"),
        ("test/smith-{n}.json", "test"),
        ("test-patient{n}-smith.jsonl", "test"),
        ("test/patient{n}/note.jsonl", "test"),
        ("test/legal/patient{n}-smith.json", "test/legal"),
    ],
)
def test_files_of_one_document_each_are_one_set(tmp_path, pattern, name):
    write_rows(tmp_path / "train.jsonl", rows(range(100)))
    for n in range(100, 127):
        questions = 2 if pattern.endswith("jsonl") else 1
        write_rows(tmp_path / pattern.format(n=n), rows([n] * questions))
    assert set(set_names(tmp_path)) == {name}


def story(number, words=WORDS):
    rng = random.Random(number)
    quoted, rest = (" ".join(rng.choices(words, k=40)) for _ in range(2))
    return f'"{quoted}," she said. It\'s {rest}.'


def stories(numbers, change=str, mark=""):
    return [{"id": f"{n}{mark}", "text": change(story(n)), "summary": "Gist."} for n in numbers]


CHANGES = {
    "curly": lambda text: text.replace('"', "“").replace("'", "’"),
    "footer": lambda text: text + "\nAdvertisement",
}


@pytest.mark.parametrize("change", CHANGES)
def test_near_copies_share_a_split_and_move_no_old_row(tmp_path, change):
    before = placed(write_rows(tmp_path / "a.jsonl", stories(range(300))))
    both = stories(range(300), CHANGES[change], "-copy") + stories(range(300))
    path = write_rows(tmp_path / "b.jsonl", both)
    after = placed(path)
    assert after == before | {f"{id}-copy": split for id, split in before.items()}
    groups = [row.group for row in splits_of(path)]
    assert groups[:300] == groups[300:] and len(set(groups)) == 300


@given(
    st.sampled_from(["абвгдежзиклмнопрст", "的一是不了人我在有他这为之大来以个中"]), st.integers()
)
def test_near_copies_are_found_in_any_script(letters, seed):
    words = [a + b + c for a in letters for b in letters[:5] for c in letters[5:9]]
    texts = [story(seed, words), story(f"{seed}.", words), f"«{story(seed, words)}» {words[0]}"]
    signatures = np.array([list(signature(text)) for text in texts], np.uint8)
    assert clusters(signatures, (0.8,)).tolist() == [[0, 1, 0]]


def test_overlap_of_given_splits_is_reported_and_not_trained_on(tmp_path):
    write_rows(tmp_path / "train.jsonl", stories(range(20)))
    write_rows(tmp_path / "dev.jsonl", stories([0, 30, 31], CHANGES["curly"]))
    write_rows(tmp_path / "test.jsonl", stories([1, 2, 30, 40], CHANGES["footer"]))
    report = splits_of(tmp_path).report()
    assert report["kept"] == {"train": 17, "validation": 3, "test": 4}
    assert report["overlap"] == {
        "validation_in_train": 1,
        "test_in_train": 2,
        "test_in_validation": 1,
    }


@pytest.mark.parametrize(
    "form",
    [
        "{} was seen on ward 4 and takes warfarin daily. Call her son on {} if the dose changes.",
        story(0) * 2 + story(1) + " Signed {} on {}.",
    ],
)
def test_rows_from_one_template_are_one_group_and_fill_every_split(tmp_path, form):
    rng = random.Random(0)
    texts = [form.format(rng.choice(WORDS), rng.randrange(10**4)) for _ in range(100)]
    path = write_rows(tmp_path / "a.jsonl", [{"text": text, "summary": "Gist."} for text in texts])
    splits = splits_of(path)
    assert len({row.group for row in splits}) == 1
    assert 60 < splits.kept["train"] < 95


def test_a_limit_takes_a_fair_sample_in_any_order(tmp_path):
    taken = []
    for numbers in (range(2000), range(1999, -1, -1)):
        found = placed(write_rows(tmp_path / "a.jsonl", rows(numbers)), limit={"train": 400})
        taken.append({int(id) for id, split in found.items() if split == "train"})
    assert taken[0] == taken[1] and len(taken[0]) == 400
    assert 170 < sum(number < 1000 for number in taken[0]) < 230


def test_an_older_limit_takes_the_first_rows():
    assert load_params(REPO / "tests/stored/format-2/params.yaml")["data"].limit.take == "first"
