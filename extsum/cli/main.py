"""The `extsum` command. Each subcommand imports what it needs, so that the rest start quickly."""

import gc
import io
import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from extsum import __version__
from extsum.common.errors import plain_errors

app = typer.Typer(
    help="Train, evaluate and run extractive summarizers.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"extsum {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def summarize(
    paths: Annotated[list[Path], Argument(help="Files, folders, or - for standard input.")],
    model: Annotated[Path, Option(help="The model's folder.")] = Path("models/best"),
    sentences: Annotated[int | None, Option(min=1, help="Length in sentences.")] = None,
    words: Annotated[int | None, Option(min=1, help="Length as a budget of words.")] = None,
    ratio: Annotated[float | None, Option(help="Length as a share of the sentences.")] = None,
    format: Annotated[Literal["text", "jsonl", "html"], Option(help="What to print.")] = "text",
    all_scores: Annotated[
        bool, Option("--all-scores", help="List every sentence, in jsonl.")
    ] = False,
    text_column: Annotated[str | None, Option(help="In tables, the documents' column.")] = None,
    id_column: Annotated[str | None, Option(help="In tables, the ids' column.")] = None,
    stdin_format: Annotated[
        Literal["txt", "jsonl", "json", "csv", "tsv"], Option(help="What - holds.")
    ] = "txt",
    device: Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where to run.")] = "auto",
    precision: Annotated[
        Literal["auto", "bf16", "fp16", "fp32", "int8"], Option(help="Of the encoder.")
    ] = "auto",
) -> None:
    """Summarize documents, at the model's own length unless one is given."""
    from extsum.documents.columns import Wanted
    from extsum.documents.reader import Reader
    from extsum.documents.streams import STDIN

    if all_scores and format != "jsonl":
        raise typer.BadParameter("--all-scores needs --format jsonl")
    stdin, wanted = Path(f"{STDIN}.{stdin_format}"), Wanted.unlabelled(text_column, id_column)
    readers = [Reader(stdin if path == Path("-") else path, wanted) for path in paths]

    gc.disable()  # importing torch makes many objects and no garbage
    from extsum.networks.hardware import keep_freed_memory
    from extsum.output.printing import print_summaries
    from extsum.summarizer.api import Summarizer
    from extsum.summarizer.request import Request

    gc.freeze()
    gc.enable()
    keep_freed_memory()
    summarizer = Summarizer.load(model, device, precision)
    request = Request.of(sentences=sentences, words=words, ratio=ratio)
    print_summaries(summarizer, request, readers, format, all_scores)


@app.command()
def rouge(
    candidates: Annotated[Path, Argument(help="A summary a line, with <q> between sentences.")],
    references: Annotated[list[Path], Argument(help="The same; with several, the best counts.")],
    language: Annotated[str, Option(help="ISO 639 code, for stemming.")] = "en",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a file of summaries against files of references."""
    from extsum.metrics.line_files import score_files
    from extsum.metrics.rouge import F1, KINDS, RECALL, by_kind
    from extsum.metrics.tables import aligned

    scores = score_files(candidates, references, language)
    if as_json:
        parts = {"precision": by_kind(scores[:, 0]), "recall": by_kind(scores[:, RECALL])}
        print(json.dumps(by_kind(scores[:, F1]) | parts, indent=2))
    else:
        rows = [[kind, *row] for kind, row in zip(KINDS, scores.tolist(), strict=True)]
        print(aligned([["", "precision", "recall", "F1"], *rows]))


@app.command()
def run(
    recipe: Annotated[str | None, Argument(help="A name in recipes/; none lists them.")] = None,
    overrides: Annotated[
        list[str] | None, Option("-S", "--set-param", metavar="KEY=VALUE", help="Set a param too.")
    ] = None,
) -> None:
    """Run a recipe as a DVC experiment, then give you your own params.yaml back."""
    from extsum.project.recipes import list_recipes, run_recipe

    if recipe is None:
        print(list_recipes())
    else:
        raise typer.Exit(run_recipe(recipe, overrides or []))


@app.command()
def compare(
    a: Annotated[str, Argument(help="A git revision, an experiment's name, or workspace.")],
    b: Annotated[str, Argument(help="Another.")],
) -> None:
    """Say whether two runs' test scores differ by more than noise."""
    from extsum.project.compare import compare_runs

    print(compare_runs(a, b))


@app.command()
def init(folder: Annotated[Path, Argument(help="New, or with files that will be kept.")]) -> None:
    """Make a git and DVC project that runs this installation, or link a clone of one to it."""
    from extsum.project.create import create_project

    create_project(folder)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with plain_errors():
        app()
