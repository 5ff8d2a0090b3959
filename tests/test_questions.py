"""Questions, several documents and token budgets. The texts are model-written."""

import json
import random
import re
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rank_bm25 import BM25Plus
from support import REPO, WORDS, Project, sentence, write_rows
from tokenizers import Tokenizer

import extsum
from extsum import Summarizer, UserError
from extsum.documents.marks import marked_spans
from extsum.scoring.light.query import bm25
from extsum.scoring.passage import Passage
from pipeline.stage.prepared import read_split

TOWN = [
    "Weirfield is a market town on the river Lode, with about nine thousand people.",
    "The town's stone bridge was finished in 1788 and has five arches.",
    "A wool merchant named Edith Crane lived in the largest house on the square.",
    "She paid for the public library out of her own fortune.",
    "Trains to the coast leave every hour from a station north of the centre.",
    "Floods damaged two hundred homes in the winter of 2019.",
]
GERMAN = [
    "Die Stadt liegt an einem Fluss und hat neuntausend Einwohner.",
    "Die Steinbrücke wurde 1788 fertig und hat fünf Bögen.",
    "Züge an die Küste fahren jede Stunde vom Nordbahnhof.",
]
CHINESE = [
    "这座城市位于河边，有九千居民。",
    "石桥于一七八八年建成，共有五个桥拱。",
    "开往海边的火车每小时一班。",
]


@pytest.mark.parametrize(
    ("text", "query", "answer"),
    [
        (TOWN, "When was the bridge built?", 1),
        (TOWN, "How often do trains run?", 4),
        (TOWN, "how many homes were flooded", 5),
        (GERMAN, "Wie oft fahren Züge?", 2),
        (CHINESE, "石桥是哪一年建成的？", 1),
        (["Rent is due on the first day.", "Cats are banned here."], "Can I bring a cat?", 1),
        (
            ["Der Saal war voll.", "Ein Chor trug die Nationalhymne vor."],
            "Wer sang die Nationalhymne?",
            1,
        ),
        (["The court met in May.", "Töregene was married to Ögedei."], "Who was Ogedei's wife?", 1),
        (["공사는 봄에 시작된다."], "공사가 언제 시작하나?", 0),
        (["开往海边的火车每小时一班。", "这座桥将耗资四千万元。"], "桥的造价是多少？", 1),
    ],
)
def test_the_ready_model_answers(text, query, answer):
    assert extsum.summarize(text, query=query, sentences=1) == text[answer]


def test_an_answer_that_starts_with_a_pronoun_brings_its_subject():
    found = extsum.summarize(TOWN, query="Who paid for the library?", sentences=2)
    assert found.splitlines() == TOWN[2:4]
    longer = [*TOWN[:3], "She was born in Leeds.", "She married twice.", "She kept bees.", TOWN[3]]
    assert extsum.summarize(longer, query="Who paid for the library?", sentences=2) == found


@pytest.mark.parametrize(
    ("text", "query"),
    [
        (TOWN, "What is the boiling point of mercury?"),
        (["Taxes will rise by six per cent."], "What is the capital of Peru?"),
        (GERMAN, "Wer hat das Telefon erfunden?"),
        (CHINESE, "谁发明了电话？"),
        (["Работы начнутся в мае."], "Кто выиграл матч в Париже?"),
        (["Il ponte è costato 40 milioni di euro."], "Qual è la capitale del Perù?"),
        (["橋の費用は四千万円です。"], "ペルーの首都はどこですか？"),
    ],
)
def test_a_question_that_is_not_touched_is_reported(text, query):
    summary = extsum.summarize(text, query=query)
    assert (summary, summary.unanswered, summary.sentences) == ("", True, [])
    assert not extsum.summarize(text).unanswered


def test_a_model_trained_without_questions_still_takes_one(summarizer):
    assert summarizer.summarize(TOWN, query="When was the bridge built?", sentences=1) == TOWN[1]


def test_the_baseline_ranks_as_another_bm25_does():
    rng = random.Random(0)
    sentences = [rng.choices(WORDS[:40], k=rng.randint(3, 15)) for _ in range(200)]
    expected = BM25Plus(sentences, k1=1.2, b=0.75, delta=0).get_scores(WORDS[:4])
    found = bm25(Passage.of(list(map(" ".join, sentences)), "en", " ".join(WORDS[:4])))
    assert np.corrcoef(found, expected)[0, 1] > 0.999


REPORTS = {
    "a": "A lorry crashed into the Mill Lane bridge on Friday morning. The driver was carrying "
    "twelve tonnes of apples. Engineers have closed the bridge until the end of June.",
    "b": "Buses in Weirfield are being sent along the ring road this week. Engineers have closed "
    "the bridge until the end of June. Shopkeepers fear a poor summer for their trade.",
    "c": "Police are asking witnesses of the Friday crash to come forward. Council engineers have "
    "now closed the bridge until the end of June. Repairs may cost half a million pounds.",
}


def test_several_documents_give_one_summary_whatever_their_order():
    model, found = Summarizer.load(), set()
    for names in permutations(REPORTS):
        summary = model.summarize_together({name: REPORTS[name] for name in names}, sentences=4)
        found.add(frozenset((s.source, s.text) for s in summary.sentences))
        assert all(REPORTS[s.source][s.start : s.end] == s.text for s in summary.all_sentences)
        assert summary.count("closed the bridge") == 1 and len(summary.sentences) == 4
    assert len(found) == 1
    numbered = model.summarize_together(["", *REPORTS.values()], query="What will repairs cost?")
    assert max(numbered.sentences, key=lambda sentence: sentence.score).source == 3
    assert model.summarize_together([]) == model.summarize_together([""]) == ""


def test_each_document_keeps_its_own_language():
    german = "Die Stadt zahlt z. B. für die Brücke ca. 40 Mio. Euro an das Land und an den Kreis."
    english = "The new bridge over the river will cost forty million pounds."
    for texts in permutations([german, f"{english} READ MORE: Ten bridges that you must see."]):
        assert set(Summarizer.load().summarize_together(texts, ratio=1).splitlines()) == {
            german,
            english,
        }


def test_a_point_that_several_make_counts_for_more(summarizer):
    for model in (Summarizer.load(), summarizer):
        alone = model.summarize(REPORTS["a"]).all_sentences
        together = model.summarize_together(REPORTS).all_sentences[:3]
        odds = [
            (b.score / (1 - b.score)) / (a.score / (1 - a.score))
            for a, b in zip(alone, together, strict=True)
        ]
        assert odds[2] > 3 * odds[1]


@pytest.fixture(scope="module")
def gpt2():
    return Tokenizer.from_pretrained("openai-community/gpt2")


@given(st.permutations(TOWN + GERMAN + CHINESE), st.integers(1, 150), st.booleans())
def test_a_token_budget_is_never_passed(gpt2, sentences, budget, asked):
    options = {"query": "town bridge"} if asked else {}
    summary = extsum.summarize(sentences, tokens=budget, tokenizer=gpt2.encode, **options)
    assert budget - 45 < len(gpt2.encode(summary)) <= budget


def test_a_tokenizer_is_a_file_a_hub_id_or_a_function(gpt2, tmp_path):
    gpt2.save(str(tmp_path / "tokenizer.json"))
    choices = [tmp_path / "tokenizer.json", str(tmp_path), "openai-community/gpt2"]
    choices.append(lambda text: len(gpt2.encode(text)))
    assert len({extsum.summarize(TOWN, tokens=40, tokenizer=choice) for choice in choices}) == 1

    exact = "One two three four five six.\nSeven eight nine ten eleven twelve."
    assert extsum.summarize(exact, tokens=12, tokenizer=str.split) == exact
    batched = extsum.summarize(TOWN, tokens=30, tokenizer=lambda text: np.array([text.split()]))
    assert 0 < len(batched.split()) <= 30

    def costly_lines(text):
        return len(text.split()) + 20 * text.count("\n")

    assert 0 < costly_lines(extsum.summarize(TOWN, tokens=50, tokenizer=costly_lines)) <= 50


def test_the_manuals_example(tmp_path):
    code = re.search(r"(?s)```python\n(.*?)```", (REPO / "docs/questions.md").read_text())[1]
    assert "Edith Crane" in Project(tmp_path).run("python", "-c", code).stdout


@pytest.mark.parametrize(
    ("cell", "expected"),
    [([0, 1, 1], [1, 2]), ([2, 0], [0, 2]), ("[0 1 0]", [1]), ("1, 2", [1, 2]), (["Two."], [1])],
)
def test_marks_are_flags_numbers_or_passages(cell, expected):
    spans = [(0, 4), (5, 9), (10, 16)]
    assert marked_spans(cell, ["One.", "Two.", "Three."]) == [spans[i] for i in expected]


@pytest.mark.parametrize("cell", [[3], [0, 1, 1, 0], ["Four."], [{"a": 1}]])
def test_marks_that_fit_nothing_are_refused(cell):
    with pytest.raises(UserError):
        marked_spans(cell, ["One.", "Two.", "Three."])


@pytest.mark.parametrize("light", [True, False], ids=["light", "encoder"])
def test_the_pipeline_trains_and_tests_a_model_for_questions(tmp_path, encoder, light):
    rng, rows = random.Random(0), []
    for _ in range(50):
        sentences = [sentence(rng) for _ in range(12)]
        for asked in rng.sample(sentences, 3):
            found = asked.strip(".").split()
            rows.append({"text": sentences, "q": " ".join(found[:3]), "a": " ".join(found[3:])})
    project = Project(tmp_path).copy_settings().use_tiny(encoder)
    write_rows(project.root / "data/own/all.jsonl", rows)
    project.set(data__columns__query="q", data__columns__answer="a", select__sentences=1)
    project.set(**{"model__encoder": "light"} if light else {"model__shortlist": 3})
    for name in ("preprocess", "train", "validate", "test", "summarize"):
        project.stage(name)
    train, test = (read_split(tmp_path / "data/prepared", name) for name in ("train", "test"))
    assert not {e.sentences[0] for e in train} & {e.sentences[0] for e in test}
    assert all(e.answer in e.sentences[e.labels.argmax()] and e.labels.sum() == 1 for e in train)
    report = project.json("reports/test.json")
    assert min(report["model"]["answer_kept"], report["bm25"]["answer_kept"]) > 90
    found = Summarizer.load(tmp_path / "models/best").summarize(
        test[0].sentences, query=test[0].query
    )
    assert test[0].answer in found


def test_the_command_summarizes_files_together_and_reports_a_bad_one(tmp_path):
    project = Project(tmp_path)
    for name, text in REPORTS.items():
        (tmp_path / f"{name}.txt").write_text(text)
    command = ["extsum", "summarize", "a.txt", "b.txt", "c.txt", "--together", "--sentences=4"]
    expected = Summarizer.load().summarize_together(REPORTS, sentences=4)
    assert project.run(*command).stdout == f"{expected}\n"
    assert "<h3>b.txt</h3>" in project.run(*command, "--format=html").stdout
    (tmp_path / "d.pdf").write_text("not one")
    printed = project.run(*command, "d.pdf", "--format=jsonl", ok=False).stdout
    row, bad = map(json.loads, printed.splitlines())
    assert [s["source"] for s in row["sentences"]] == [
        f"{s.source}.txt" for s in expected.sentences
    ]
    assert bad["id"] == "d.pdf" and "d.pdf" in bad["error"]


def test_questions_reach_the_command_and_the_stage(done):
    rows = [{"text": TOWN, "ask": ask} for ask in ("When was the bridge built?", "Any trains?")]
    write_rows(done.root / "data/asked.jsonl", rows)
    done.set(summarize__input="data/asked.jsonl", select__sentences=1)
    command = ["extsum", "summarize", "data/asked.jsonl", "--sentences=1", "--format=jsonl"]
    for name, value, answers in [("query_column", "ask", [1, 4]), ("query", "Floods?", [5, 5])]:
        printed = done.run(*command, f"--{name.replace('_', '-')}={value}").stdout
        assert [json.loads(row)["summary"] for row in printed.splitlines()] == [
            TOWN[i] for i in answers
        ]
        done.set(**{f"summarize__{name}": value}).stage("summarize")
        assert (done.root / "results/summaries/summaries.jsonl").read_text() == printed


@pytest.mark.parametrize("answer", ["She won the prize in 1903.", "In 1903 she won the prize."])
def test_a_person_is_named_from_further_back(answer):
    name = "Marie Curie was born in Warsaw in 1867."
    text = f"{name} The city was then ruled by Russia. {answer} Paris is on the Seine."
    assert extsum.summarize(text, query="Who won the prize?", sentences=2) == f"{name}\n{answer}"


def test_an_answer_may_look_like_a_teaser():
    answer = "Click here to reset your password if you have forgotten it."
    text = f"The shop opens at nine every day. {answer}"
    assert extsum.summarize(text, query="How do I reset my password?", sentences=1) == answer


@pytest.mark.parametrize(
    ("words", "query"),
    [(("six", "ten"), None), (("north", "south"), "When are the north and south clinics open?")],
)
def test_like_sentences_with_other_facts_are_both_said(words, query):
    texts = [
        f"The {word} clinics are open on Mondays for all registered patients." for word in words
    ]
    other = "The bus to the coast leaves from the market square."
    summary = Summarizer.load().summarize_together([*texts, other], query=query, ratio=1)
    assert set(texts) <= set(summary.splitlines())


def test_a_tokenizer_may_give_a_batch_of_one():
    text = "The river rose in the night. Both bridges were closed on Monday. Schools stay shut."
    assert 0 < len(extsum.summarize(text, tokens=7, tokenizer=lambda s: [s.split()]).split()) <= 7


def test_files_of_one_name_are_told_apart_and_have_no_columns(tmp_path):
    project = Project(tmp_path)
    for folder, text in {
        "a": "The river rose in the night.",
        "b": "Schools stay shut today.",
    }.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "notes.txt").write_text(text)
    command = ("extsum", "summarize", "a", "b", "--format=jsonl")
    row = json.loads(project.run(*command, "--together", "--ratio=1").stdout)
    assert [sentence["source"] for sentence in row["sentences"]] == ["a/notes.txt", "b/notes.txt"]
    assert "needs a table" in project.run(*command, "--query-column=question", ok=False).stderr


def test_a_short_word_finds_its_other_forms():
    assert not extsum.summarize(
        "Voting ends on Monday at noon.", query="When can I vote?"
    ).unanswered
