"""The validate stage: from the kept checkpoints to models/best."""

from collections.abc import Iterator
from pathlib import Path

from torch import Tensor

from extsum.common.disk import read_json, replacing, write_json, write_text
from extsum.common.errors import UserError, note
from extsum.metrics.rouge import KINDS
from extsum.networks.network import EncoderModel
from extsum.networks.saved import load_model, load_weights, save_weights
from extsum.scoring.saved import WEIGHTS_FILE, SavedModel
from extsum.sets.saved import load_policy, save_sets
from extsum.summarizer.request import SelectParams
from pipeline.stage.prepared import read_split
from pipeline.stage.processes import ProcessGroup, run_group
from pipeline.stage.stage import BEST, CHECKPOINTS, PREPARED, REPORTS, Stage
from pipeline.stage.validation import interleaved, measure, merit, scorer_of, scores_of
from pipeline.training.state import RUN_FILE, RunFolder
from pipeline.tuning.blending import blend
from pipeline.tuning.card import model_card
from pipeline.tuning.graphs import save_graphs
from pipeline.tuning.lengths import held_out, tune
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
    saved, run = SavedModel(folders[0]), read_json(CHECKPOINTS / RUN_FILE)
    model, trained_policy = load_model(saved), load_policy(saved)
    examples = interleaved(read_split(PREPARED, "validation"))
    hardware, cache = group.hardware("auto"), group.cache()

    # The weights are chosen at training's summary length and not by `select`, so that a change
    # of `select` keeps the same model, and its cached vectors.
    figures: dict[str, dict[str, float]] = {}
    for name, weights in _candidates(folders, params.average):
        model.set_weights(weights)
        scores = list(scores_of(scorer_of(model, hardware, cache), examples, group))
        figures[name] = measure(examples, scores, [trained_policy], KINDS)
        # max returns the first of equals, so a tie goes to the earlier and not to the average.
        if name == max(figures, key=lambda key: merit(figures[key], params.metric)):
            best, best_weights, best_scores = name, weights, scores
    model.set_weights(best_weights)
    if isinstance(model, EncoderModel):
        best_scores = blend(model, examples, best_scores)
    training = interleaved(read_split(PREPARED, "train"))
    added = top_up(training, examples) if select.sets else []
    added_scores = list(scores_of(scorer_of(model, hardware, cache), added, group))
    if not group.leader:
        return

    sets = None
    if select.sets:
        seen = list(zip(added, added_scores, strict=True))
        unseen = list(zip(examples, best_scores, strict=True))
        sets = fit_sets(training, seen, unseen, model.setup.summary_size, quick=saved.is_light)
    policy = tune(select, examples, best_scores, sets)
    final = measure(examples, best_scores, held_out(policy), KINDS)
    with replacing(BEST, folder=True) as folder:
        save_weights(model.weights(), folder / WEIGHTS_FILE)
        model.save_settings(policy, folder)
        if sets and policy.sets:
            save_sets(sets, folder)
        record = run | {"candidates": figures, "chosen": best, "validation": final}
        if isinstance(model, EncoderModel):
            record |= save_graphs(model, examples, best_scores, cache, folder)
        write_json(folder / RUN_FILE, record)
        write_text(folder / "README.md", model_card(record, model.setup, policy))
    report = {"validation_rouge": final["rouge"]}
    write_json(REPORTS / "validate.json", report)
    RunFolder.sweep()
    note(f"{BEST} is {best}: validation ROUGE-1 {final['rouge1']:.2f} with {policy}.")


if __name__ == "__main__":
    run_group("validate", validate)
