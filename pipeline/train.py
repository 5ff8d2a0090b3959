"""The train stage: from the prepared splits to checkpoints."""

import shutil
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from extsum.common.disk import digest, replacing, write_json
from extsum.common.errors import UserError, note
from extsum.metrics.tables import write_tsv
from extsum.networks.light import LightModel
from extsum.networks.network import EncoderModel
from extsum.networks.saved import save_weights
from extsum.networks.trainable import Trainable
from extsum.scoring.params import ModelParams
from extsum.scoring.saved import FROZEN_FILE
from extsum.selection.policy import Policy
from pipeline.stage.prepared import Example, read_split
from pipeline.stage.processes import ProcessGroup, run_group
from pipeline.stage.stage import CHECKPOINTS, PREPARED, REPORTS, Stage, project_root
from pipeline.stage.validation import interleaved
from pipeline.training.loop import Trainer
from pipeline.training.params import CheckpointParams, TrainParams
from pipeline.training.starting import fit_shortlist, new_model, one_thread
from pipeline.training.state import RUN_FILE, RunFolder


def _readable(model: Trainable, examples: list[Example]) -> list[Example]:
    if isinstance(model, EncoderModel):
        return [example for example in examples if example.size]
    return [example for example in examples if example.has_words]


def _record(trainer: Trainer) -> dict[str, Any]:
    """What it takes to know how the checkpoints came about."""
    model, device = trainer.model, trainer.hardware.device
    libraries = {name: version(name) for name in ("extsum", "torch", "transformers", "tokenizers")}
    return {
        "params": {
            "model": model.params.model_dump(),
            "train": trainer.params.model_dump(),
            "checkpoint": trainer.checkpoint.model_dump() | {"sentences": trainer.policy.length},
        },
        "seed": trainer.params.seed,
        "documents": len(trainer.training),
        "parameters": {
            "encoder": sum(weight.numel() for weight in model.encoder.parameters()),
            "head": sum(weight.numel() for weight in model.head.parameters()),
            "trainable": sum(weight.numel() for weight in model.weights(trainable=True).values()),
        },
        "versions": libraries,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "precision": trainer.hardware.precision,
        "encoder_commit": model.setup.encoder_commit,
    }


def _write_shared(trainer: Trainer) -> None:
    """What all checkpoints share. With it, each is a usable model as soon as it is kept."""
    folder = trainer.folder.checkpoints
    trainer.model.save_settings(trainer.policy, folder)
    write_json(folder / RUN_FILE, _record(trainer))
    if not (folder / FROZEN_FILE).exists():
        with replacing(folder / FROZEN_FILE) as draft:
            save_weights(trainer.model.weights(trainable=False), draft)


def _publish(trainer: Trainer) -> None:
    progress, model = trainer.progress, trainer.model
    with replacing(CHECKPOINTS, folder=True) as draft:
        shutil.copytree(trainer.folder.checkpoints, draft, dirs_exist_ok=True)
    write_tsv(REPORTS / "curves" / "train.tsv", progress.curve)
    write_tsv(REPORTS / "curves" / "validation.tsv", progress.validations)
    report = {"steps": progress.step}
    if isinstance(model, EncoderModel) and model.params.has_caps:
        cut = sum(model.layout([example.passage])[0].cut for example in trainer.training)
        report |= {"train_tokens_cut": cut} if cut else {}
    write_json(REPORTS / "train.json", report)


def train(stage: Stage, group: ProcessGroup) -> None:
    model_params, params = stage.params(ModelParams), stage.params(TrainParams)
    checkpoint = stage.params(CheckpointParams)
    training = [example for example in read_split(PREPARED, "train") if example.size]
    validation = interleaved(read_split(PREPARED, "validation"))[: checkpoint.documents]
    if not training or not any(example.size for example in validation):
        raise UserError("model.encoder: it finds no tokens in these documents")
    # The digest is of nothing for a hub id, whose commit the prepared setup holds.
    folder = RunFolder(stage.fingerprint(digest(Path(model_params.encoder))))

    if group.leader:
        RunFolder.sweep()
    with folder.held() if group.leader else nullcontext():
        torch.manual_seed(params.seed)
        model = new_model(model_params, training)
        is_light = isinstance(model, LightModel)
        hardware = group.hardware("fp32" if is_light else params.precision)
        model.to(hardware.device)
        if isinstance(model, EncoderModel) and model_params.shortlist:
            light = fit_shortlist(model, training, params.seed) if group.leader else None
            model.light = group.from_leader(light)
        model.freeze(params.freeze)
        size = model.setup.summary_size if checkpoint.sentences == "auto" else checkpoint.sentences
        trainer = Trainer(
            model=model,
            training=_readable(model, training),
            validation=validation,
            params=params,
            checkpoint=checkpoint,
            policy=Policy("sentences", size, block_trigrams=True),
            hardware=hardware,
            group=group,
            folder=folder,
            recompute=stage.runtime.gradient_checkpointing,
        )
        logs = project_root() / "logs" / folder.path.name
        if group.leader:
            folder.mention_others()
            _write_shared(trainer)
            note(
                f"Training on {len(training):,} documents in {hardware.precision} on "
                f"{group.size} x {hardware.device.type}. Logs: {logs}"
            )
        try:
            with one_thread() if is_light else nullcontext():
                trainer.run(logs)
        except UserError as error:
            kept = f"\nThe checkpoints kept so far are in {folder.checkpoints}."
            raise UserError(f"{error}{kept if trainer.ranking.kept else ''}") from None
        if group.leader:
            stage.check_unchanged()
            _publish(trainer)
            folder.finish()


if __name__ == "__main__":
    run_group("train", train)
