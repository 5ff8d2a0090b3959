"""One optimizer step: this process's share of the documents, in passes that fit memory."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch.nn.parallel import DistributedDataParallel

from extsum.common.errors import UserError
from extsum.networks.encoder import BertEncoder
from extsum.networks.hardware import Hardware
from extsum.networks.trainable import Trainable
from pipeline.stage.prepared import Example
from pipeline.stage.processes import ProcessGroup
from pipeline.training.lessons import Lesson, Teacher
from pipeline.training.optimizer import Optimizer
from pipeline.training.plan import Plan
from pipeline.training.statistics import Totals


@dataclass(frozen=True)
class Batch:
    lessons: list[Lesson]
    counted: bool  # false for a process that had no documents
    documents: int  # over all processes


class Stepper:
    def __init__(
        self,
        model: Trainable,
        teacher: Teacher,
        optimizer: Optimizer,
        hardware: Hardware,
        group: ProcessGroup,
    ) -> None:
        self._model, self._teacher, self._optimizer = model, teacher, optimizer
        self._device, self._group = hardware.device, group
        self._forward: Any = model
        if group.size > 1:
            unused = not isinstance(model.encoder, BertEncoder)
            self._forward = DistributedDataParallel(model, find_unused_parameters=unused)

    def prepare(self, examples: Sequence[Example], seed: Sequence[int]) -> Batch:
        if self._device.type == "cuda":
            torch.cuda.set_device(self._device)  # each thread has its own current device
        mine = self._group.share(examples, self._teacher.cost)
        # Every process must join the gradient sum, so an idle one runs a document at weight 0.
        taught = mine or [min(examples, key=self._teacher.cost)]
        lessons = self._teacher.lessons(taught, np.random.default_rng(seed))
        return Batch(lessons, bool(mine), len(examples))

    def batches(self, training: Sequence[Example], plan: Plan, done: int) -> Iterator[Batch]:
        """Those after step `done`."""

        def prepare(step: int) -> Batch:
            return self.prepare([training[i] for i in plan.documents(step)], [plan.seed, step])

        if not self._teacher.works_ahead:
            yield from map(prepare, range(done + 1, plan.steps + 1))
            return
        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(prepare, done + 1)
            for step in range(done + 2, plan.steps + 1):
                ready, ahead = ahead, pool.submit(prepare, step)
                yield ready.result()
            yield ahead.result()

    def step(self, batch: Batch) -> Totals:
        """Train on a batch. If it raises, the weights are as they were."""
        self._model.train()
        group, optimizer = self._group, self._optimizer
        counts = [[len(lesson.labels), lesson.tokens] for lesson in batch.lessons]
        sentences, tokens = group.sum(torch.tensor(counts).sum(0) * batch.counted)
        # DDP averages over processes; what is wanted is the mean over all the step's sentences.
        weight = batch.counted * group.size / sentences
        sums = torch.zeros(2, device=self._device)
        for lesson in batch.lessons:
            later = group.size > 1 and lesson is not batch.lessons[-1]
            with self._forward.no_sync() if later else nullcontext():
                logits, other_loss = lesson.run(self._forward)
                loss = F.binary_cross_entropy_with_logits(logits, lesson.labels, reduction="sum")
                optimizer.scaler.scale((loss + other_loss) * weight).backward()
            correct = ((logits > 0) == (lesson.labels > 0.5)).sum()
            sums += torch.stack([loss.detach(), correct]) * batch.counted

        # The step's one wait for the device.
        own_norm = optimizer.gradient_norm()[None] * group.leader
        total, correct_total, norm = group.sum(torch.cat([sums, own_norm]))
        # In fp16 an overflow lowers the loss scale, until that is plainly not the cause.
        overflowed = not math.isfinite(norm) and optimizer.scaler.get_scale() > 1
        if not math.isfinite(total) or not (overflowed or math.isfinite(norm)):
            raise UserError(
                "the loss or its gradient is not finite. Lower train.encoder_lr and train.head_lr "
                "(or train.light_lr), raise train.warmup, or use bf16 or fp32 in place of fp16."
            )
        optimizer.step(norm)
        norm = 0 if overflowed else norm
        return Totals(total, correct_total, sentences, batch.documents, tokens, norm, steps=1)
