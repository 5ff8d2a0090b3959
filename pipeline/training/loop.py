"""The training loop."""

import signal
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import torch

from extsum.common.errors import UserError
from extsum.networks.hardware import Hardware
from extsum.networks.trainable import Trainable
from extsum.selection.policy import Policy
from extsum.selection.select import select
from pipeline.stage.prepared import Example
from pipeline.stage.processes import ProcessGroup
from pipeline.stage.validation import measure, merit, scorer_of, scores_of
from pipeline.training.lessons import teacher_of
from pipeline.training.optimizer import Optimizer, rate_factor
from pipeline.training.params import CheckpointParams, TrainParams
from pipeline.training.plan import Plan
from pipeline.training.ranking import Ranking
from pipeline.training.state import RunFolder
from pipeline.training.statistics import Reporter, Totals
from pipeline.training.stepper import Batch, Stepper

# A kill may cost this long, or this many times what a save takes, whichever is more.
_RISKED_SECONDS, _RISKED_SAVES = 10, 20


@dataclass
class Progress:
    """All of a run's state but its tensors. Random numbers follow from the seed and the step."""

    step: int = 0
    validation_due: bool = False
    unlogged: dict[str, float] = field(default_factory=dict)  # totals since the last row
    curve: list[dict[str, float]] = field(default_factory=list)
    validations: list[dict[str, float]] = field(default_factory=list)
    elapsed: float = 0


@dataclass
class Trainer:
    model: Trainable
    training: list[Example]
    validation: list[Example]
    params: TrainParams
    checkpoint: CheckpointParams
    policy: Policy
    hardware: Hardware
    group: ProcessGroup
    folder: RunFolder
    recompute: bool

    def __post_init__(self) -> None:
        self._cache = self.group.cache()
        self._teacher = teacher_of(self.model, self.hardware, self._cache, self.recompute)
        costs = list(map(self._teacher.cost, self.training))
        self.plan = Plan(costs, self.params, [example.part for example in self.training])
        self.progress = Progress()
        self._optimizer = Optimizer(self.model, self.params, self.hardware)
        self._reporter: Reporter | None = None
        self._signalled = False
        self._saved_at = self._checked_at = time.monotonic()
        self._save_seconds = 0.0

    @property
    def ranking(self) -> Ranking:
        metric, rows = self.checkpoint.metric, self.progress.validations
        return Ranking(self.checkpoint.keep, [(int(r["step"]), merit(r, metric)) for r in rows])

    def run(self, logs: Path) -> None:
        self._resume()
        progress, steps = self.progress, self.plan.steps
        if self.group.leader:
            self._reporter = Reporter(logs, progress.step, steps, progress.elapsed)
            if progress.step:
                self._reporter.say(
                    f"Resuming at step {progress.step}. To start over, delete {self.folder.path}."
                )
        stepper = Stepper(self.model, self._teacher, self._optimizer, self.hardware, self.group)
        handlers = {s: signal.signal(s, self._on_signal) for s in (signal.SIGINT, signal.SIGTERM)}
        try:
            batches = stepper.batches(self.training, self.plan, progress.step)
            while True:
                if progress.validation_due:
                    self._validate()
                    self._save_or_stop()
                out_of_patience = self.ranking.patience_left(self.checkpoint.patience) == 0
                if progress.step == steps or out_of_patience:
                    break
                self._step(stepper, batches)
                self._save_or_stop()
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            if self._reporter:
                self._reporter.close()

    def _step(self, stepper: Stepper, batches: Iterator[Batch]) -> None:
        params, progress, began = self.params, self.progress, time.monotonic()
        step, ranking = progress.step + 1, self.ranking
        epoch = self.plan.epoch(step)
        factor = rate_factor(params, step, self.plan.steps, ranking.plateaus(params.decay_patience))
        rate = self._optimizer.set_rate(factor, epoch)
        seed = np.random.SeedSequence([params.seed, step, self.group.rank]).generate_state(1)
        torch.manual_seed(int(seed[0]))
        totals = stepper.step(next(batches))

        progress.step, progress.validation_due = step, self._validates_at(step)
        unlogged = Totals(**progress.unlogged) + totals
        progress.unlogged = asdict(unlogged)
        if self._reporter:
            self._reporter.stepped(totals, time.monotonic() - began)
        if step % params.log_every == 0 or progress.validation_due:
            means = unlogged.means() | {"learning_rate": rate}
            row = {"step": step, "epoch": epoch} | {k: float(f"{v:.5g}") for k, v in means.items()}
            progress.curve.append(row)
            progress.unlogged = {}
            if self._reporter:
                self._reporter.training(row, ranking.patience_left(self.checkpoint.patience))
                if params.log_parameters:
                    self._reporter.parameters(self.model, step)

    def _validates_at(self, step: int) -> bool:
        rules = self.checkpoint
        by_step = rules.every_steps is not None and step % rules.every_steps == 0
        by_epoch = rules.every_epoch and self.plan.ends_epoch(step)
        begun = self.plan.epoch(step) >= rules.from_epoch
        return step == self.plan.steps or (begun and (by_step or by_epoch))

    def _validate(self) -> None:
        progress, examples = self.progress, self.validation
        scorer, scores = scorer_of(self.model, self.hardware, self._cache), []
        for own in scores_of(scorer, examples, self.group):
            scores.append(own)
            self._save_or_stop()
        metrics = measure(examples, scores, [self.policy])
        row = {"step": progress.step, "epoch": self.plan.epoch(progress.step), **metrics}
        progress.validations.append(self.group.from_leader(row))
        progress.validation_due = False
        if self._reporter:
            self._reporter.validation(row)
            # In this order, a kill at any point leaves every checkpoint that the state names.
            if progress.step in self.ranking.kept:
                pairs = zip(examples, scores, strict=True)
                predictions = (
                    (select(e.passage, s, self.policy).chosen, s.logits) for e, s in pairs
                )
                self.folder.add_checkpoint(row, self.model.weights(trainable=True), predictions)
            self._save()
            self.folder.keep_only(self.ranking.kept)

    def _on_signal(self, number: int, frame: object) -> None:
        self._signalled = True  # acted on between steps, when the state is whole

    def _save_or_stop(self) -> None:
        stop = any(self.group.gather(self._signalled))
        now = time.monotonic()
        # Saving after one more stretch of work like the last would be too late.
        at_risk = (now - self._saved_at) + (now - self._checked_at) + self._save_seconds
        if stop or at_risk >= max(_RISKED_SECONDS, _RISKED_SAVES * self._save_seconds):
            self._save()
        self._checked_at = time.monotonic()
        if stop:
            self.group.gather(None)  # torchrun would end the leader as soon as another worker left
            raise UserError(
                f"stopped and saved at step {self.progress.step}; run again to carry on"
            )

    def _save(self) -> None:
        if self._reporter is None:
            return
        began = time.monotonic()
        self.progress.elapsed = self._reporter.elapsed
        optimizer, moments = self._optimizer.state_dict()
        self._reporter.flush()
        plain = {"progress": vars(self.progress), "optimizer": optimizer}
        self.folder.save(plain, self.model.weights(trainable=True) | moments)
        self._saved_at = time.monotonic()
        self._save_seconds = self._saved_at - began

    def _resume(self) -> None:
        # Only the leader's disk has the state; other nodes get it over the network.
        saved = self.group.from_leader(self.folder.load() if self.group.leader else None)
        if saved:
            plain, tensors = saved
            weights = {name: tensors.pop(name) for name in self.model.weights(trainable=True)}
            self.model.set_weights(weights)
            self._optimizer.load_state_dict(plain["optimizer"], tensors)
            self.progress = Progress(**plain["progress"])
        if self.group.leader:
            self.folder.keep_only(self.ranking.kept)
