import re

import pytest
from support import REPO, Project

from extsum.common.errors import UserError
from extsum.project.recipes import read_recipe, with_overrides
from pipeline.stage.params import load_params

TEXT = (REPO / "params.yaml").read_text()


def test_every_setting_has_a_comment():
    assert [
        line for line in TEXT.splitlines() if re.search(r": \S", line) and "#" not in line
    ] == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train__epoch": 2}, "train: unknown key 'epoch'; allowed: seed, epochs"),
        ({"trian": {}}, "unknown section 'trian'; did you mean 'train'"),
        (
            {"model__head__kind": "rnn"},
            "model.head.kind is 'rnn': should be 'linear', 'transformer'",
        ),
        ({"select__sentences": 0}, "select.sentences is 0: .*equal to 1, or should be 'auto'"),
        ({"select__block_trigrams": "no"}, "select.block_trigrams is 'no'"),
        ({"data__limit__test": True}, "data.limit.test is True"),
        ({"train__head_lr": float("inf")}, "train.head_lr is inf"),
        ({"model__pooling": "cls"}, "model: pooling: cls needs markers: true"),
        ({"select__words": 9, "select__ratio": 0.1}, "select: set words or ratio, not both"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, change, message):
    Project(tmp_path).copy_settings().set(**change)
    with pytest.raises(UserError, match=message):
        load_params(tmp_path / "params.yaml")


def test_a_typo_for_the_last_stage_stops_the_first(tmp_path):
    project = Project(tmp_path).copy_settings().set(summarize__imput="x")
    assert "unknown key 'imput'" in project.process("preprocess", ok=False).stderr
    assert not (tmp_path / "data/prepared").exists()


def test_params_mean_what_they_mean_to_dvc(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text(with_overrides(TEXT, ["train.encoder_lr=0.00003", "data.language=no"], "test"))
    params = load_params(path)
    assert (params["train"].encoder_lr, params["data"].language) == (3e-5, "no")


@pytest.mark.parametrize("path", sorted(REPO.glob("recipes/*.yaml")), ids=lambda path: path.stem)
def test_every_recipe_passes_the_check(path):
    assert with_overrides(TEXT, read_recipe(path).set, path.name) != TEXT


@pytest.mark.parametrize(("format", "sets"), [(1, False), (2, "auto"), (3, "auto")])
def test_stored_params_still_open_and_mean_what_they_meant(format, sets):
    params = load_params(REPO / f"tests/stored/format-{format}/params.yaml")
    assert (params["train"].batch_tokens, params["select"].sets) == (4096, sets)
    assert params["model"].shortlist == ("auto" if format == 3 else None)


def test_a_section_is_the_users_own_unless_it_looks_like_one_of_ours(tmp_path, monkeypatch):
    project = Project(tmp_path).copy_settings()
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "params.yaml"
    project.set(deploy={"seed": 1}, dataset={"url": "x"}, threshold=0.5)
    assert load_params(path) == load_params(REPO / "params.yaml")
    project.set(selection={"word": 50})
    with pytest.raises(UserError, match="'selection'; did you mean 'select'"):
        load_params(path)
    own = "stages:\n  mine: {cmd: echo, params: [selection.word]}\n"
    (tmp_path / "dvc.yaml").write_text(own)
    assert load_params(path)["select"].words is None


def test_the_files_values_are_the_defaults(tmp_path):
    (tmp_path / "params.yaml").write_text("train: {}\nselect:\n")
    assert load_params(tmp_path / "params.yaml") == load_params(REPO / "params.yaml")


@pytest.mark.parametrize("name", ["berichte-ü.csv", "news (1).csv", "a,b.csv", "it's [1].csv"])
def test_an_override_takes_any_file_name(tmp_path, name):
    path = tmp_path / "params.yaml"
    path.write_text(with_overrides("data: {}\n", [f"data.corpus=data/{name}"], "test"))
    assert load_params(path)["data"].corpus == f"data/{name}"


@pytest.mark.parametrize("override", ["train.sed=1", "nothing.seed=1", "train.seed", "a b=1"])
def test_a_bad_override_is_refused(override):
    with pytest.raises(UserError, match="recipe x: "):
        with_overrides(TEXT, [override], "recipe x")
