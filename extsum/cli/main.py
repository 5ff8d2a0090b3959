"""The `extsum` command. Each subcommand imports what it needs, so that the rest start quickly."""

import io
import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from extsum import __version__
from extsum.cli.summarize import Device, Model, Precision, Tokenizer, choose_model, summarize
from extsum.common.errors import plain_errors
from extsum.common.extras import needing, require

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


app.command()(summarize)


@app.command()
def serve(
    model: Model = None,
    host: Annotated[
        str, Option(help="Any but loopback needs a token in $EXTSUM_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[int, Option(min=1, help="Processes for ordinary requests.")] = 1,
    tokenizer: Tokenizer = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> None:
    """Summarize over HTTP, with a page to try it on."""
    require("serve", "`extsum serve`")
    from extsum.server.serve import serve

    serve(choose_model(model, device, precision), host, port, workers, tokenizer)


@app.command()
def convert(
    model: Annotated[
        Path, Argument(help="An encoder model of an earlier version, or a checkpoint.")
    ],
    folder: Annotated[Path, Argument(help="A new folder for the copy.")],
) -> None:
    """Make a copy of a model that runs without torch."""
    with needing("train", "`extsum convert`"):
        from extsum.networks.convert import convert

        convert(model, folder)


@app.command()
def rouge(
    candidates: Annotated[Path, Argument(help="A summary a line, with <q> between sentences.")],
    references: Annotated[list[Path], Argument(help="The same; with several, the best counts.")],
    language: Annotated[str, Option(help="ISO 639 code, for stemming.")] = "en",
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a file of summaries against files of references."""
    with needing("train", "`extsum rouge`"):
        from extsum.metrics.line_files import score_files
        from extsum.metrics.rouge import F1, KINDS, RECALL, by_kind
        from extsum.metrics.tables import aligned
        from extsum.text.language import language_code

    scores = score_files(candidates, references, language_code(language))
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
    require("train", "`extsum run`")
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
    require("train", "`extsum compare`")
    from extsum.project.compare import compare_runs

    print(compare_runs(a, b))


@app.command()
def init(folder: Annotated[Path, Argument(help="New, or with files that will be kept.")]) -> None:
    """Make a git and DVC project that runs this installation, or bring one up to date."""
    require("train", "`extsum init`")
    from extsum.project.create import create_project

    create_project(folder)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    with plain_errors():
        app()
