"""The summarize stage: from the documents at `summarize.input` to their summaries."""

import json
import shutil
from contextlib import closing
from functools import partial
from pathlib import Path

from extsum.batch.journal import journal_in
from extsum.batch.progress import with_progress
from extsum.batch.sources import Files, divide
from extsum.batch.work import Job, ModelChoice, Runner, run_here
from extsum.batch.workers import run_on_workers
from extsum.common.cores import limit_threads
from extsum.common.disk import replacing
from extsum.common.errors import UserError, note
from extsum.common.gpus import visible_gpus
from extsum.documents.columns import Wanted
from extsum.output.summaries import as_text, json_lines
from extsum.summarizer.request import Request, SelectParams
from pipeline.stage.runtime import RuntimeParams
from pipeline.stage.stage import BEST, RESULTS, Stage, cores, project_root, run_stage
from pipeline.summarizing.params import SummarizeParams

_SUMMARIES = RESULTS / "summaries"
_SHOWN = 3


def _runner(runtime: RuntimeParams, model: ModelChoice) -> Runner:
    gpus = len(visible_gpus()) if model.may_use_gpu else 0
    count = gpus if runtime.processes == "auto" else runtime.processes
    if count > 1:
        return partial(run_on_workers, count, cores(runtime))
    limit_threads(cores(runtime))
    return run_here


def _publish(rows: Path) -> str:
    """Returns the first few summaries."""
    first = ""
    with (
        replacing(_SUMMARIES, folder=True) as folder,
        shutil.copyfile(rows, folder / "summaries.jsonl").open("rb") as lines,
        (folder / "summaries.txt").open("w", encoding="utf-8") as texts,
    ):
        for number, text in enumerate(map(as_text, map(json.loads, lines))):
            texts.write(text)
            first += text if number < _SHOWN else ""
    return first


def summarize(stage: Stage) -> None:
    params = stage.params(SummarizeParams)
    wanted = Wanted.unlabelled(params.text_column, params.id_column, query=params.query_column)
    sources = divide([Files(Path(params.input), wanted)])
    job = Job(
        ModelChoice(BEST, stage.runtime.device, params.precision),
        Request(**stage.params(SelectParams).model_dump(), query=params.query),
        partial(json_lines, all_scores=False, with_cells=False),
    )
    # Other params, data or code have another folder, so there is nothing more to compare.
    with journal_in(project_root() / ".resume" / stage.fingerprint(), {}) as journal:
        tally = journal.tally
        results = _runner(stage.runtime, job.model)(job, sources, tally.position)
        with closing(with_progress(results, sources, tally.documents)) as shown:
            journal.record(shown, resumable=True)
        try:
            stage.check_unchanged()
        except UserError:
            journal.rows.unlink()  # some may be of the changed input
            raise
        first = _publish(journal.rows)
    if tally.failed == tally.documents > 0:
        raise UserError(tally.faults())
    good = tally.documents - tally.failed
    note(f"{first}Summaries of {good:,} documents are in {_SUMMARIES}.")
    tally.mention_cut()
    if tally.failed:
        note(tally.faults())


if __name__ == "__main__":
    run_stage("summarize", summarize)
