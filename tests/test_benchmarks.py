"""The benchmarks still run. What they time is not judged here."""

import importlib
import sys

import pytest
from support import REPO, Project, write_corpus

MODULES = sorted(path.stem for path in REPO.glob("benchmarks/[a-z]*.py"))


@pytest.mark.parametrize("name", MODULES)
def test_each_module_imports(name):
    assert importlib.import_module(f"benchmarks.{name}").__doc__


@pytest.mark.parametrize("work", ["train", "summarize"])
def test_ours_and_stock_transformers_do_the_same_work(encoder, tmp_path, work):
    from benchmarks.texts import raw_texts
    from benchmarks.worker import measure

    write_corpus(tmp_path)
    job = {"work": work, "device": "cpu", "rounds": 1, "steps": 2, "batch": 2}
    job |= {
        "texts": raw_texts(str(tmp_path), 8),
        "model": {"encoder": str(encoder), "shortlist": None},
    }
    ours, reference = (measure(job | {"way": way}) for way in ("ours", "reference"))
    assert min(ours["speed"], reference["speed"]) > 0
    if work == "summarize":
        assert ours["scores"] == pytest.approx(reference["scores"], abs=0.02)


def test_sumys_own_command_runs(tmp_path):
    (tmp_path / "a.txt").write_text("Rain fell all night. The river rose.")
    printed = Project(REPO).run(
        sys.executable, "-m", "benchmarks.sumy_side", "luhn", tmp_path / "a.txt"
    )
    assert printed.stdout == "Rain fell all night.\nThe river rose.\n"
