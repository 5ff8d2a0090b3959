"""The preprocess stage: from `data.corpus` to tokenised, labelled splits."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median_low

from extsum.common.disk import remove, replacing, write_json, write_text
from extsum.common.errors import UserError, note
from extsum.scoring.params import ModelParams
from extsum.scoring.saved import TOKENIZER_FILE, Setup
from pipeline.preparing.params import DataParams, LabelParams
from pipeline.preparing.preparer import Preparer, summary_sizes, write_splits
from pipeline.preparing.sources import open_parts
from pipeline.preparing.splits import Splits
from pipeline.stage.source import fetch_tokenizer
from pipeline.stage.stage import PREPARED, REPORTS, SETUP_FILE, Stage, cores, run_stage


def _check_encoder_folder(name: str) -> None:
    folder = Path(name).resolve()
    if folder.is_relative_to(Path("models").resolve()):
        raise UserError(
            f"model.encoder: this run replaces {name}. Copy it into data/pretrained/ and name "
            "the copy."
        )
    if folder.is_dir() and not folder.is_relative_to(Path("data/pretrained").resolve()):
        note(f"DVC will not notice changes inside {name}; it watches data/pretrained/ only.")


@contextmanager
def _replacing_outputs() -> Iterator[Path]:
    """A folder to write in. Only what is written is replaced; a user's files may lie beside it."""
    draft = PREPARED / ".outputs.partial"
    remove(draft)
    draft.mkdir(parents=True)
    try:
        yield draft
        for path in list(draft.iterdir()):
            with replacing(PREPARED / path.name, folder=path.is_dir()) as target:
                path.replace(target)
    finally:
        remove(draft)


def preprocess(stage: Stage) -> None:
    data, labels = stage.params(DataParams), stage.params(LabelParams)
    model = stage.params(ModelParams)
    _check_encoder_folder(model.encoder)
    parts, corpus_name = open_parts(data)
    splits = Splits(parts, data)
    sizes = summary_sizes(splits, labels)
    trained = {part.name: n for part, n in zip(parts, splits.counts("train"), strict=True) if n}
    tokenizer, commit = fetch_tokenizer(model.encoder, model.revision)
    setup = Setup(
        corpus=corpus_name,
        language=data.language,
        summary_size=median_low(sizes[name] for name in trained),
        encoder_commit=commit,
        parts=trained if data.parts else {},
        queries=splits.queries(),
    )

    with _replacing_outputs() as folder:
        preparer = Preparer(tokenizer, labels, sizes)
        write_splits(splits, preparer, folder, cores(stage.runtime))
        if tokenizer:
            write_text(folder / SETUP_FILE.with_name(TOKENIZER_FILE), tokenizer.definition)
        write_json(folder / SETUP_FILE, setup.model_dump())
    report = splits.report()
    write_json(REPORTS / "preprocess.json", report)
    note(f"Read {report['read']} rows. Kept: {report['kept']}. Dropped: {report['dropped'] or 0}.")
    if splits.overlap:
        note(
            f"The corpus's own splits overlap, in rows that have a near-copy: {splits.overlap}. "
            "Such training rows were dropped."
        )


if __name__ == "__main__":
    run_stage("preprocess", preprocess)
