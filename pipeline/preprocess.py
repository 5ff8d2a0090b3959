"""The preprocess stage: from `data.corpus` to tokenised, labelled splits."""

from pathlib import Path

from extsum.common.disk import replacing, write_json, write_text
from extsum.common.errors import UserError, note
from extsum.scoring.params import ModelParams
from extsum.scoring.source import TOKENIZER_FILE, Setup, fetch_tokenizer
from pipeline.preparing.params import DataParams, LabelParams
from pipeline.preparing.preparer import Preparer, summary_size, write_splits
from pipeline.preparing.sources import open_corpus
from pipeline.preparing.splits import Splits
from pipeline.stage.stage import (
    PREPARED,
    REPORTS,
    SETUP_FILE,
    Stage,
    cores,
    keep_out_of_git,
    run_stage,
)


def _check_encoder_folder(name: str) -> None:
    folder = Path(name).resolve()
    if folder.is_relative_to(Path("models").resolve()):
        raise UserError(
            f"model.encoder: this run replaces {name}. Copy it into data/pretrained/ and name "
            "the copy."
        )
    if folder.is_dir() and not folder.is_relative_to(Path("data/pretrained").resolve()):
        note(f"DVC will not notice changes inside {name}; it watches data/pretrained/ only.")


def preprocess(stage: Stage) -> None:
    data, labels = stage.params(DataParams), stage.params(LabelParams)
    model = stage.params(ModelParams)
    _check_encoder_folder(model.encoder)
    keep_out_of_git(data.corpus)
    corpus, corpus_name = open_corpus(data)
    splits = Splits(corpus, data)
    size = summary_size(splits, data.language) if labels.size == "auto" else labels.size
    tokenizer, commit = fetch_tokenizer(model.encoder, model.revision)
    setup = Setup(
        corpus=corpus_name, language=data.language, summary_size=size, encoder_commit=commit
    )

    with replacing(PREPARED, folder=True) as folder:
        preparer = Preparer(tokenizer, data.language, labels, size)
        write_splits(splits, preparer, folder, cores(stage.runtime))
        write_text(folder / SETUP_FILE.with_name(TOKENIZER_FILE), tokenizer.definition)
        write_json(folder / SETUP_FILE, setup.model_dump())
    report = splits.report()
    write_json(REPORTS / "preprocess.json", report)
    note(f"Read {report['read']} rows. Kept: {report['kept']}. Dropped: {report['dropped'] or 0}.")


if __name__ == "__main__":
    run_stage("preprocess", preprocess)
