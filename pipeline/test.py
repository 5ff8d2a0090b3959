"""The test stage: the model beside the lead baseline and the oracle, on the test split."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from extsum.common.disk import replacing, write_json, write_text
from extsum.common.errors import note
from extsum.metrics.rouge import F1, to_line
from extsum.metrics.tables import aligned, read_tsv, write_tsv
from extsum.networks.saved import load_model
from extsum.output.page import Chart, Shown, render
from extsum.scoring.graph import has_graphs
from extsum.scoring.saved import SavedModel
from extsum.sets.saved import load_policy
from extsum.summarizer.engines import load_scorer
from extsum.summarizer.request import SelectParams
from extsum.summarizer.summary import Judged, Summary
from extsum.text.sentences import split
from pipeline.evaluation import figures
from pipeline.evaluation.judging import Judge, Outcome
from pipeline.evaluation.params import TestParams
from pipeline.stage.prepared import Example, read_split
from pipeline.stage.processes import ProcessGroup, run_group
from pipeline.stage.stage import BEST, PREPARED, REPORTS, RESULTS, Stage
from pipeline.stage.validation import score_examples, scorer_of


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def _write_summaries(folder: Path, examples: list[Example], outcomes: list[Outcome]) -> None:
    _write_lines(folder / "test.ids", (" ".join(example.id.split()) for example in examples))
    _write_lines(folder / "test.candidate", (outcome.candidate for outcome in outcomes))
    if outcomes[0].limited_rouge:
        _write_lines(folder / "limited.candidate", (o.limited_candidate for o in outcomes))
    references = [list(map(to_line, example.references)) for example in examples]
    for index in range(max(1, *map(len, references))):
        name = f"test.{index + 1}.gold" if index else "test.gold"
        _write_lines(folder / name, (own[index] if index < len(own) else "" for own in references))


def _charts(positions: list[dict[str, float]]) -> list[Chart]:
    train = read_tsv(REPORTS / "curves" / "train.tsv")
    validation = read_tsv(REPORTS / "curves" / "validation.tsv")
    shares = {name: [row[name] for row in positions] for name in ("model", "oracle")}
    return [
        Chart("Training loss", "step", train["step"], {"loss": train["loss"]}),
        Chart("Learning rate", "step", train["step"], {"rate": train["learning_rate"]}),
        Chart("Validation ROUGE", "step", validation["step"], {"rouge": validation["rouge"]}),
        Chart("% of chosen", "% into the document", [r["position"] for r in positions], shares),
    ]


def _samples(examples: list[Example], outcomes: list[Outcome]) -> Iterator[Shown]:
    order = sorted(range(len(outcomes)), key=lambda index: -outcomes[index].rouge["model"][0, F1])
    middle = len(order) // 2
    picks = {"Best": order[:2], "Median": order[middle : middle + 1], "Worst": order[-2:]}
    for index, rank in {i: rank for rank, indices in picks.items() for i in indices}.items():
        example, outcome = examples[index], outcomes[index]
        text = split(example.sentences, example.language)
        summary = Summary.of([Judged(text, outcome.scores, outcome.selection)])
        model, lead = outcome.rouge["model"][0, F1], outcome.rouge["lead"][0, F1]
        caption = f"ROUGE-1 {model:.1f}; the lead gets {lead:.1f}"
        caption += f". Question: {example.query}" if example.query else ""
        yield Shown(f"{rank}: {example.id}", summary, caption, example.references)


def _tables(found: dict[str, Any]) -> dict[str, list[list[object]]]:
    over = f"the mean of {len(found['sets'])} sets" if "sets" in found else "all documents"
    tables = {f"F1 with 95% intervals, over {over}": figures.score_rows(found)}
    for name, own in found.get("sets", {}).items():
        tables[f"{name}: {own['documents']:,} documents"] = figures.score_rows(own)
    return tables


def test(stage: Stage, group: ProcessGroup) -> None:
    params = stage.params(TestParams)
    saved, examples = SavedModel(BEST), read_split(PREPARED, "test")
    policy = stage.params(SelectParams).policy(load_policy(saved))
    # On a CPU users run a model's graphs, so those are what is tested.
    on_cpu = group.hardware("auto").device.type == "cpu"
    if params.precision == "int8" or (params.precision == "auto" and on_cpu and has_graphs(saved)):
        scorer = load_scorer(saved, "cpu", params.precision, group.threads, group.cache())
    else:
        scorer = scorer_of(load_model(saved), group.hardware(params.precision), group.cache())
    judge = Judge(policy, params.limited_recall, any(example.query for example in examples))
    outcomes = list(score_examples(scorer, examples, group, judge))
    if not group.leader:
        return

    found, positions = figures.details(outcomes), figures.positions(outcomes)
    tables, about = (
        _tables(found),
        f"{len(examples):,} documents of {saved.setup.corpus}; {policy}.",
    )
    if found["tokens_cut"]:
        about += f" The model's caps left {found['tokens_cut']:,} tokens unread."
    if unreferenced := sum(not example.references for example in examples):
        about += f" {unreferenced:,} have no reference, and score 0."
    with replacing(RESULTS / "test", folder=True) as folder:
        _write_summaries(folder, examples, outcomes)
        write_json(folder / "details.json", found)
        samples = _samples(examples, outcomes)
        all_tables = tables | {"The summaries (after the lengths, in %)": figures.trait_rows(found)}
        page = render("Test report", about, samples, all_tables, _charts(positions))
        write_text(folder / "report.html", "".join(page))
    write_tsv(REPORTS / "positions.tsv", positions)
    write_tsv(REPORTS / "scores.tsv", figures.document_rows(outcomes))
    write_json(REPORTS / "test.json", figures.headline(found))
    note("\n".join([about, *(f"{name}\n{aligned(rows)}" for name, rows in tables.items())]))
    note(f"More in {RESULTS / 'test' / 'report.html'}")


if __name__ == "__main__":
    run_group("test", test)
