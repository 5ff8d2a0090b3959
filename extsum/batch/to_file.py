"""`extsum summarize --output`: a job whose file appears only once it is whole."""

import hashlib
import shutil
import time
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from extsum import __version__
from extsum.batch.journal import journal_in
from extsum.batch.progress import Tally, with_progress
from extsum.batch.sources import Files, divide, is_same_file, is_stream, status
from extsum.batch.work import Job, ModelChoice, Runner
from extsum.common.disk import digest, replacing
from extsum.common.errors import UserError, note
from extsum.common.extras import needing
from extsum.output.summaries import json_lines
from extsum.summarizer.request import Request


def _check_output(output: Path, inputs: Sequence[Files], model: ModelChoice) -> None:
    if output.suffix.lower() not in (".jsonl", ".ndjson", ".parquet") or output.is_dir():
        raise UserError(f"--output: {output} must be a file that ends in .jsonl or .parquet")
    own = status(output)
    for path in (path for files in inputs for path in files.paths):
        if own and is_same_file(path, own):
            raise UserError(f"--output: {output} is an input; name a file outside the input")
    for folder in filter(None, [model.folder, *(files.root for files in inputs)]):
        if output.resolve().is_relative_to(folder.resolve()):
            raise UserError(f"--output: {output} lies in {folder}, which is read; name another")


def _input_identity(inputs: Sequence[Files]) -> str:
    """By name, size and time of change: to hash a large input would hold up every start."""
    total = hashlib.sha256()
    for files in inputs:
        total.update(repr((files.root, files.wanted)).encode(errors="backslashreplace"))
        for path in files.paths:
            found = None if is_stream(path) else status(path)
            total.update(ascii((path, found and (found.st_size, found.st_mtime_ns))).encode())
    return total.hexdigest()


def write_summaries(
    inputs: Sequence[Files],
    model: ModelChoice,
    request: Request,
    run: Runner,
    output: Path,
    all_scores: bool,
) -> Tally:
    _check_output(output, inputs, model)
    paths = [path for files in inputs for path in files.paths]
    is_parquet = output.suffix.lower() == ".parquet"
    render: Any = partial(json_lines, all_scores=all_scores, with_cells=True)
    if is_parquet:
        with needing("parquet", "writing Parquet"):
            from extsum.batch import parquet
        render = partial(parquet.arrow_batch, all_scores=all_scores, types=parquet.types_of(paths))

    identity = {
        "input": _input_identity(inputs),
        "model": [digest(model.saved.folder), model.precision],
        "options": [request.model_dump(mode="json"), all_scores],
        "version of extsum": __version__,
    }
    sources, output = divide(inputs), output.resolve() if output.is_symlink() else output
    with journal_in(output.with_name(f".{output.name}.resume"), identity) as journal:
        tally, before, started = journal.tally, journal.tally.documents, time.monotonic()
        results = run(Job(model, request, render), sources, tally.position)
        with closing(with_progress(results, sources, before)) as shown:
            journal.record(shown, resumable=not any(map(is_stream, paths)))
        if _input_identity(inputs) != identity["input"]:
            raise UserError(f"the input changed while it was read, so {output} was not written")
        if not tally.documents:
            raise UserError("the input holds no documents")
        with replacing(output) as draft:
            if is_parquet:
                parquet.write(journal.rows, draft)
            else:
                shutil.copyfile(journal.rows, draft)  # a move could lose them to a kill
    speed = (tally.documents - before) / (time.monotonic() - started)
    note(f"Wrote {tally.documents:,} rows to {output}, at {speed:,.1f} documents a second.")
    return tally
