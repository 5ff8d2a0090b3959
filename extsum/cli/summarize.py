"""`extsum summarize`. Nothing heavy is imported until the options have been read."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from extsum.common.cores import limit_threads, usable_cores
from extsum.common.errors import UserError, note, unwind_on_sigterm

if TYPE_CHECKING:
    from extsum.batch.work import ModelChoice, Runner

_TRAINED = Path("models/best")

Model = Annotated[
    Path | None, Option(help="A model's folder. Default: models/best, or else the ready model.")
]
Tokenizer = Annotated[str | None, Option(help="A tokenizer.json or a hub id, to count tokens.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where to run.")]
Precision = Annotated[
    Literal["auto", "bf16", "fp16", "fp32", "int8"], Option(help="Of the encoder.")
]


def choose_model(folder: Path | None, device: str, precision: str) -> "ModelChoice":
    from extsum.batch.work import ModelChoice

    if folder is None and _TRAINED.exists():
        folder = _TRAINED
    elif folder is None:
        note(f"There is no {_TRAINED} here, so this is the ready model.")
    return ModelChoice(folder, device, precision)


def _runner(workers: int | None, ray: str | None, together: bool) -> "Runner":
    if together:
        from extsum.batch.work import run_together

        return run_together
    if ray:
        from extsum.batch.cluster import run_on_ray
        from extsum.common.extras import require

        require("ray", "--ray")
        return partial(run_on_ray, ray, workers)
    if workers and workers > 1:
        from extsum.batch.workers import run_on_workers

        return partial(run_on_workers, workers, usable_cores())
    from extsum.batch.work import run_here

    return run_here


def summarize(
    paths: Annotated[list[Path], Argument(help="Files, folders, or - for standard input.")],
    model: Model = None,
    sentences: Annotated[int | None, Option(min=1, help="Length in sentences.")] = None,
    words: Annotated[int | None, Option(min=1, help="Length as a budget of words.")] = None,
    ratio: Annotated[float | None, Option(help="Length as a share of the sentences.")] = None,
    tokens: Annotated[
        int | None, Option(min=1, help="Length as a budget of --tokenizer's tokens.")
    ] = None,
    tokenizer: Tokenizer = None,
    query: Annotated[str | None, Option(help="A question for the summary to answer.")] = None,
    together: Annotated[
        bool, Option("--together", help="Make one summary of all the documents.")
    ] = False,
    language: Annotated[str | None, Option(help="The documents', as an ISO 639 code.")] = None,
    block_trigrams: Annotated[
        bool | None, Option(help="Skip a sentence that repeats three words of a chosen one.")
    ] = None,
    sets: Annotated[
        bool | None, Option(help="Choose sentences as a set, or each by its score.")
    ] = None,
    reader_rules: Annotated[
        bool | None, Option(help="Choose only sentences that can be understood together.")
    ] = None,
    format: Annotated[
        Literal["text", "jsonl", "html"] | None, Option(help="What to print. Default: text.")
    ] = None,
    output: Annotated[
        Path | None, Option(help="A .jsonl or .parquet file to write. A stopped job carries on.")
    ] = None,
    all_scores: Annotated[
        bool, Option("--all-scores", help="List every sentence, in jsonl or --output.")
    ] = False,
    text_column: Annotated[str | None, Option(help="In tables, the documents' column.")] = None,
    id_column: Annotated[str | None, Option(help="In tables, the ids' column.")] = None,
    query_column: Annotated[
        str | None, Option(help="In tables, a column with each document's question.")
    ] = None,
    stdin_format: Annotated[
        Literal["txt", "jsonl", "json", "csv", "tsv"], Option(help="What - holds.")
    ] = "txt",
    workers: Annotated[int | None, Option(min=1, help="Processes that share the work.")] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster, or on `local`.")
    ] = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Summarize documents, at the model's own length unless one is given."""
    if output and format not in (None, "jsonl"):
        raise typer.BadParameter(f"--output writes JSONL or Parquet; for {format}, use >")
    if all_scores and format != "jsonl" and not output:
        raise typer.BadParameter("--all-scores needs --format jsonl or --output")
    if together and (output or ray or workers or query_column):
        raise typer.BadParameter(
            "--together prints one summary, so it takes no --output, --workers, --ray or "
            "--query-column"
        )
    if query and query_column:
        raise typer.BadParameter("give --query or --query-column, not both")
    if tokenizer and not tokens:
        raise typer.BadParameter("--tokenizer needs --tokens")
    unwind_on_sigterm()
    if "OMP_NUM_THREADS" not in os.environ and usable_cores() < (os.cpu_count() or 1):
        limit_threads(usable_cores())

    from extsum.batch.sources import Files
    from extsum.documents.columns import Wanted
    from extsum.documents.streams import STDIN
    from extsum.summarizer.request import Request

    request = Request.of(
        sentences=sentences,
        words=words,
        ratio=ratio,
        tokens=tokens,
        tokenizer=tokenizer,
        query=query,
        language=language,
        block_trigrams=block_trigrams,
        sets=sets,
        reader_rules=reader_rules,
    )
    stdin = Path(f"{STDIN}.{stdin_format}")
    wanted = Wanted.unlabelled(text_column, id_column, query=query_column)
    inputs = [Files(stdin if path == Path("-") else path, wanted) for path in paths]
    if query_column and not any(files.has_table() for files in inputs):
        raise UserError("--query-column needs a table among the inputs; else use --query")
    if len(inputs) > 1:
        Files.tell_apart(inputs)
    chosen, run = choose_model(model, device, precision), _runner(workers, ray, together)
    if output:
        from extsum.batch.to_file import write_summaries

        tally = write_summaries(inputs, chosen, request, run, output, all_scores)
    else:
        from extsum.batch.printing import print_summaries

        tally = print_summaries(inputs, chosen, request, run, format or "text", all_scores)
    tally.mention_cut()
    if tally.failed:
        raise UserError(tally.faults())
