"""A corpus that is a folder of corpora, and what each prepared row knows."""

import random
from collections import Counter

import pytest
from support import Project, defaults, paper, write_corpus, write_rows

from extsum.common.errors import UserError
from extsum.project.recipes import with_overrides
from pipeline.preparing.sources import open_parts
from pipeline.preparing.splits import Splits
from pipeline.stage.prepared import read_split


def papers(seed, count, **more):
    rng = random.Random(seed)
    return [paper(rng, number) | more for number in range(count)]


def splits_of(path, parts, **changes):
    data = defaults("data", corpus=str(path), **changes).model_copy(update={"parts": parts})
    return Splits(open_parts(data)[0], data)


def test_each_part_has_its_own_splits_limit_and_test_set(tmp_path):
    write_corpus(tmp_path / "whole")
    write_rows(tmp_path / "bare.jsonl", papers(1, 100))
    write_rows(tmp_path / "unseen/test-a.jsonl", papers(2, 4))
    write_rows(tmp_path / "unseen/test-b.jsonl", papers(3, 4))
    (tmp_path / "README.md").write_text("About these corpora.")
    splits = splits_of(tmp_path, "all", limit={"train": 30, "validation": 3, "test": 5})
    assert Counter((row.part, row.split, row.test_set) for row in splits) == {
        ("bare.jsonl", "train", ""): 30,
        ("bare.jsonl", "validation", ""): 3,
        ("bare.jsonl", "test", "bare.jsonl"): 5,
        ("whole", "train", ""): 30,
        ("whole", "validation", ""): 3,
        ("whole", "test", "whole"): 5,
        ("unseen", "test", "unseen"): 5,
    }


def test_no_part_trains_on_what_another_holds_out(tmp_path):
    write_corpus(tmp_path / "whole")
    write_rows(tmp_path / "bare.jsonl", papers(0, 60))  # the training rows of `whole`
    rows = list(splits_of(tmp_path, "all"))
    held_out = {row.document.text for row in rows if row.split != "train"}
    assert len(held_out) > 13 + 11
    assert not held_out & {row.document.text for row in rows if row.split == "train"}


@pytest.mark.parametrize(
    ("corpus", "parts", "message"),
    [
        (".", {"hole": "en"}, "has no 'hole'; it has note.jsonl, whole"),
        (".", "all", "note.jsonl is one document"),
        ("note.jsonl", "all", "must be a folder"),
    ],
)
def test_a_bad_part_is_named(tmp_path, corpus, parts, message):
    write_corpus(tmp_path / "whole")
    write_rows(tmp_path / "note.jsonl", papers(1, 1))
    with pytest.raises(UserError, match=f"data.parts: .*{message}"):
        splits_of(tmp_path / corpus, parts)


def test_a_mix_is_prepared_by_language_and_size(tmp_path, encoder):
    project, mix = Project(tmp_path).copy_settings().use_tiny(encoder), tmp_path / "data/own"
    write_corpus(mix / "made-up")
    german = {"text": ["Kinder singen.", "Ein Hund bellt.", "Hunden."], "summary": "Hunde Kindern"}
    french = {"text": "Il pleut.", "summary": "Pluie.", "language": "fr"}
    write_rows(mix / "lexikon/test.jsonl", [german, french])
    (mix / "ignored.bin").write_bytes(b"\0")
    params = tmp_path / "params.yaml"
    params.write_text(
        with_overrides(params.read_text(), ["data.parts={made-up:en,lexikon:de}"], "")
    )
    project.stage("preprocess")

    first, second, *others = read_split(tmp_path / "data/prepared", "test")
    assert (first.part, first.language, second.language) == ("lexikon", "de", "fr")
    assert first.oracle == [2]  # one sentence, as in its references, matched by German stems
    assert {(e.test_set, e.language, len(e.oracle)) for e in others} == {("made-up", "en", 2)}
    assert len({example.group for example in others}) == 11
    setup = project.json("data/prepared/setup/setup.json")
    assert (setup["parts"], setup["summary_size"]) == ({"made-up": 60}, 2)


@pytest.mark.parametrize("method", ["soft", "greedy", "exhaustive"])
def test_a_heading_gets_a_label_only_if_there_is_nothing_else(prepared, method):
    texts = ["# River floods\n\nThe river rose.\n\nNobody came.", "# River floods"]
    rows = [{"text": text, "summary": "River floods"} for text in texts]
    write_rows(prepared.root / "data/own/validation.jsonl", rows)
    prepared.set(labels__method=method).stage("preprocess")
    mixed, bare = read_split(prepared.root / "data/prepared", "validation")
    assert mixed.selectable.tolist() == [False, True, True]
    assert (mixed.oracle, mixed.labels.tolist()) == ([1], [0, 1, 0])
    assert (bare.oracle, bare.labels.tolist()) == ([0], [1])
