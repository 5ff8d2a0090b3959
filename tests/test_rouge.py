import json
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer
from support import Project

from extsum.metrics.rouge import F1, KINDS, from_line, rouge, to_line

WORD = st.sampled_from(["running", "Runs", "cats", "the", "was", "U.S.", "don't", "a_b", "3.5"])
NOISE = st.text(string.printable.replace("\n", ""), max_size=8)
SUMMARY = st.lists(st.lists(WORD | NOISE, max_size=8).map(" ".join), max_size=3)


@given(SUMMARY, SUMMARY)
def test_ascii_english_scores_exactly_as_in_rouge_score(candidate, reference):
    stock = RougeScorer(KINDS, use_stemmer=True).score("\n".join(reference), "\n".join(candidate))
    assert np.array_equal(rouge(candidate, [reference], "en"), 100 * np.array([*stock.values()]))


@pytest.mark.parametrize(
    ("language", "candidate", "reference", "expected"),
    [
        ("de", "Die Häuser brennen", "die Haus steht", 200 / 3),
        ("ru", "Кошки спят", "кошка ест", 50),
        ("zh", "今天下雨", "明天下雪", 50),
        ("hi", "आज बारिश हुई", "कल बारिश हुई", 200 / 3),
        ("fr", "cafe\u0301", "CAFÉ", 100),
    ],
)
def test_other_scripts(language, candidate, reference, expected):
    assert rouge([candidate], [[reference]], language)[0, F1] == pytest.approx(expected)


def test_the_best_reference_counts():
    assert rouge(["a b"], [["c d"], ["a b"]], "en")[:, F1].tolist() == [100, 100, 100]


@given(st.lists(st.lists(st.sampled_from([*"<q>\n\r\u2028a", "<q>"])).map("".join), min_size=1))
def test_a_line_keeps_its_sentences(sentences):
    line = to_line(sentences)
    assert len(f"{line}\n".splitlines()) == 1
    assert len(from_line(line)) == len(sentences)


def test_the_command(tmp_path):
    (tmp_path / "c").write_bytes("\ufeffthe cats sat<q>it left\r\n\r\n".encode())
    (tmp_path / "r").write_text("it left<q>the cat sat down\nanything\n")
    project = Project(tmp_path)
    found = json.loads(project.run("extsum", "rouge", "c", "r", "--json").stdout)
    # Five of six unigrams, and three of the four and five bigrams; the empty summary scores 0.
    assert [found[kind] for kind in KINDS] == [45.45, 33.33, 45.45]
    assert "45.45" in project.run("extsum", "rouge", "c", "r").stdout
    (tmp_path / "r").write_text("one line\n")
    assert "r ends after 1 lines" in project.run("extsum", "rouge", "c", "r", ok=False).stderr


@pytest.mark.parametrize("arguments", [["--help"], ["--version"], ["rouge", "c", "c"]])
def test_light_commands_import_no_torch(tmp_path, arguments):
    (tmp_path / "c").write_text("a\n")
    project = Project(tmp_path)
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = project.run("extsum", *arguments).stderr
    assert "extsum.cli.main" in imported and " torch" not in imported
