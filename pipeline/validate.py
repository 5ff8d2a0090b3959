"""The validate stage: from the kept checkpoints to models/best."""

from collections.abc import Iterator
from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from pipeline.corpus.prepared import read_split
from pipeline.disk import read_json, replacing, write_json, write_text
from pipeline.errors import UserError, note
from pipeline.model.saved import WEIGHTS_FILE, load_model, save_settings, save_weights, set_weights
from pipeline.model.scoring import Scorer
from pipeline.params import SelectParams, ValidateParams
from pipeline.report.card import model_card
from pipeline.stage import BEST, CHECKPOINTS, PREPARED, REPORTS, Stage
from pipeline.text.rouge import KINDS
from pipeline.training.processes import Group, run_group
from pipeline.training.state import RUN_FILE, RunFolder
from pipeline.training.validation import logits_of, measure, merit, tune


def _candidates(folders: list[Path], average: bool) -> Iterator[tuple[str, dict[str, Tensor]]]:
    total: dict[str, Tensor] = {}
    for folder in folders:
        weights = load_file(folder / WEIGHTS_FILE)
        yield folder.name, weights
        if average:
            total = {name: total.get(name, 0) + tensor for name, tensor in weights.items()}
    if average and len(folders) > 1:
        yield "average", {name: tensor / len(folders) for name, tensor in total.items()}


def validate(stage: Stage, group: Group) -> None:
    params, select = stage.params(ValidateParams), stage.params(SelectParams)
    folders = sorted(CHECKPOINTS.glob("step-*"), key=lambda path: int(path.name[5:]))
    if not folders:
        raise UserError(f"{CHECKPOINTS} holds no checkpoint; run `dvc repro train` or `dvc pull`")
    model, _ = load_model(folders[0])
    run, language = read_json(CHECKPOINTS / RUN_FILE), model.setup.language
    examples = read_split(PREPARED, "validation")
    hardware, cache = group.hardware("auto"), group.cache()

    scores: dict[str, dict[str, float]] = {}
    for name, weights in _candidates(folders, params.average):
        set_weights(model, weights)
        logits = list(logits_of(Scorer(model, hardware, cache), examples, group))
        policy = tune(select, examples, logits, language)
        scores[name] = measure(examples, logits, policy, language, KINDS)
        # max returns the first of equals, so a tie goes to the earlier and not to the average.
        if name == max(scores, key=lambda key: merit(scores[key], params.metric)):
            best, best_weights, best_policy = name, weights, policy
    if not group.leader:
        return

    set_weights(model, best_weights)
    with replacing(BEST, folder=True) as folder:
        save_weights(model.weights(), folder / WEIGHTS_FILE)
        save_settings(model, best_policy, folder)
        write_json(folder / RUN_FILE, run | {"chosen": best, "validation": scores})
        card = model_card(model.setup.corpus, language, run, best_policy, scores, best)
        write_text(folder / "README.md", card)
    report = {
        "validation_loss": round(scores[best]["loss"], 4),
        "validation_rouge": scores[best]["rouge"],
    }
    write_json(REPORTS / "validate.json", report)
    RunFolder.of_run(run).delete_if_idle()
    note(f"{BEST} is {best}: ROUGE-1 {scores[best]['rouge1']:.2f} with {best_policy}.")


if __name__ == "__main__":
    run_group("validate", validate)
