"""The validate stage: from the kept checkpoints to models/best."""

from collections.abc import Iterator
from pathlib import Path

from torch import Tensor

from extsum.common.disk import read_json, replacing, write_json, write_text
from extsum.common.errors import UserError, note
from extsum.metrics.rouge import KINDS
from extsum.networks.saved import (
    WEIGHTS_FILE,
    load_model,
    load_weights,
    save_settings,
    save_weights,
    set_weights,
)
from extsum.networks.scorer import Scorer
from extsum.summarizer.request import SelectParams
from pipeline.stage.prepared import read_split
from pipeline.stage.processes import ProcessGroup, run_group
from pipeline.stage.stage import BEST, CHECKPOINTS, PREPARED, REPORTS, Stage
from pipeline.stage.validation import logits_of, measure, merit
from pipeline.training.state import RUN_FILE, RunFolder
from pipeline.tuning.card import model_card
from pipeline.tuning.lengths import tune
from pipeline.tuning.params import ValidateParams
from pipeline.tuning.set_fitting import fit_sets, top_up


def _candidates(folders: list[Path], average: bool) -> Iterator[tuple[str, dict[str, Tensor]]]:
    total: dict[str, Tensor] = {}
    for folder in folders:
        weights = load_weights(folder / WEIGHTS_FILE)
        yield folder.name, weights
        if average:
            total = {name: total.get(name, 0) + tensor for name, tensor in weights.items()}
    if average and len(folders) > 1:
        yield "average", {name: tensor / len(folders) for name, tensor in total.items()}


def validate(stage: Stage, group: ProcessGroup) -> None:
    params, select = stage.params(ValidateParams), stage.params(SelectParams)
    folders = sorted(CHECKPOINTS.glob("step-*"), key=lambda path: int(path.name[5:]))
    if not folders:
        raise UserError(f"{CHECKPOINTS} holds no checkpoint; run `dvc repro train` or `dvc pull`")
    model, trained_policy = load_model(folders[0])
    run, language = read_json(CHECKPOINTS / RUN_FILE), model.setup.language
    examples = read_split(PREPARED, "validation")
    hardware, cache = group.hardware("auto"), group.cache()

    # The weights are chosen at training's summary length and not by `select`, so that a change
    # of `select` keeps the same model, and its cached vectors.
    scores: dict[str, dict[str, float]] = {}
    for name, weights in _candidates(folders, params.average):
        set_weights(model, weights)
        logits = list(logits_of(Scorer(model, hardware, cache), examples, group))
        scores[name] = measure(examples, logits, trained_policy, language, KINDS)
        # max returns the first of equals, so a tie goes to the earlier and not to the average.
        if name == max(scores, key=lambda key: merit(scores[key], params.metric)):
            best, best_weights, best_logits = name, weights, logits
    set_weights(model, best_weights)
    training = read_split(PREPARED, "train")
    added = top_up(training, examples) if select.sets else []
    added_logits = list(logits_of(Scorer(model, hardware, cache), added, group))
    if not group.leader:
        return

    sets = None
    if select.sets:
        sets = fit_sets(training, added_logits, examples, best_logits, model.setup.summary_size)
    policy = tune(select, examples, best_logits, language, sets)
    final = measure(examples, best_logits, policy, language, KINDS)
    with replacing(BEST, folder=True) as folder:
        save_weights(model.weights(), folder / WEIGHTS_FILE)
        save_settings(model, policy, folder)
        record = run | {"candidates": scores, "chosen": best, "validation": final}
        write_json(folder / RUN_FILE, record)
        write_text(folder / "README.md", model_card(record, model.setup, policy))
    report = {"validation_rouge": final["rouge"]}
    write_json(REPORTS / "validate.json", report)
    RunFolder.sweep()
    note(f"{BEST} is {best}: validation ROUGE-1 {final['rouge1']:.2f} with {policy}.")


if __name__ == "__main__":
    run_group("validate", validate)
