"""The `train` and `checkpoint` sections of params.yaml."""

from typing import Annotated, Literal

from extsum.common.settings import Added, Auto, Count, NonNegative, Positive, Section, Share, Whole


class TrainParams(Section):
    seed: Whole = 1
    epochs: Count | Auto = "auto"
    steps: Count | None = None
    batch_tokens: Count = 4096
    order: Literal["shuffled", "length", "file"] = "shuffled"
    precision: Literal["auto", "bf16", "fp16", "fp32"] = "auto"
    freeze: Literal["none", "embeddings", "all"] | Count = "none"
    optimizer: Literal["adamw", "adam", "sgd", "adagrad", "adadelta"] = "adamw"
    encoder_lr: Positive = 0.0001
    head_lr: Positive = 0.001
    light_lr: Annotated[Positive, Added(3, before=0.005)] = 0.005
    weight_decay: NonNegative = 0.01
    clip_norm: Positive | None = 1.0
    schedule: Literal["linear", "noam", "constant", "step", "plateau"] = "linear"
    warmup: NonNegative = 0.1
    decay_factor: Share = 0.5
    decay_every: Count = 1000
    decay_patience: Count = 2
    sgd_from_epoch: Count | None = None
    sgd_lr: Positive = 0.01
    log_every: Count = 10
    log_parameters: bool = False


class CheckpointParams(Section):
    every_steps: Count | None = None
    every_epoch: bool = True
    from_epoch: Count = 1
    documents: Count | None = 1000
    metric: Literal["rouge", "loss"] = "rouge"
    sentences: Count | Auto = "auto"
    keep: Whole = 3
    patience: Count | None = None
