"""The types and allowed values of params.yaml. The defaults are that file's.

A key has a default here only if a released params.yaml lacks it: the value that changes nothing.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from pipeline.errors import UserError

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Chance = Annotated[float, Field(ge=0, lt=1)]
Share = Annotated[float, Field(gt=0, le=1)]
Name = Annotated[str, Field(min_length=1)]
Auto = Literal["auto"]
Metric = Literal["rouge", "loss"]
ScoringPrecision = Literal["auto", "bf16", "fp16", "fp32", "int8"]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key '{key}'; allowed: {', '.join(cls.model_fields)}")
        return given


class Columns(Section):
    text: Name | None
    summary: Name | Annotated[list[Name], Field(min_length=1)] | None
    id: Name | None
    split: Name | None


class SplitShares(Section):
    validation: Chance
    test: Chance

    @model_validator(mode="after")
    def _leave_training_rows(self) -> Self:
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must add up to less than 1")
        return self


class Limits(Section):
    train: Count | None
    validation: Count | None
    test: Count | None


class DataParams(Section):
    corpus: Name
    language: Annotated[str, Field(pattern=r"^[a-z]{2,3}$")]
    columns: Columns
    split: SplitShares
    limit: Limits
    min_words: Count | None
    max_words: Count | None


class LabelParams(Section):
    method: Literal["soft", "greedy", "exhaustive"]
    size: Count | Auto
    temperature: Positive


class Shape(Section):
    layers: Count
    width: Count
    heads: Count
    feed_forward: Count

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class HeadParams(Section):
    kind: Literal["linear", "transformer", "lstm"]
    width: Annotated[int, Field(ge=2, multiple_of=2)] | None
    layers: Count
    heads: Count
    feed_forward: Count
    features: bool
    dropout: Chance

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        if self.kind == "transformer" and self.width and self.width % self.heads:
            raise ValueError("width must be a multiple of heads")
        return self


class ModelParams(Section):
    encoder: Name
    revision: Name | None
    pretrained: bool
    scratch: Shape
    markers: bool
    segments: bool
    pooling: Literal["mean", "cls"]
    window: Annotated[int, Field(ge=16)]
    max_tokens: Annotated[int, Field(ge=16)] | None
    max_sentences: Count | None
    min_sentence_words: Count | None
    max_sentence_tokens: Count | None
    dropout: Chance
    attention_dropout: Chance
    head: HeadParams

    @property
    def has_caps(self) -> bool:
        caps = (self.max_tokens, self.max_sentences, self.max_sentence_tokens)
        return any((*caps, self.min_sentence_words))

    @model_validator(mode="after")
    def _cls_needs_markers(self) -> Self:
        if self.pooling == "cls" and not self.markers:
            raise ValueError("pooling: cls needs markers: true")
        return self


class TrainParams(Section):
    seed: Whole
    epochs: Count | Auto
    steps: Count | None
    batch_tokens: Count
    order: Literal["shuffled", "length", "file"]
    precision: Literal["auto", "bf16", "fp16", "fp32"]
    freeze: Literal["none", "embeddings", "all"] | Count
    optimizer: Literal["adamw", "adam", "sgd", "adagrad", "adadelta"]
    encoder_lr: Positive
    head_lr: Positive
    weight_decay: NonNegative
    clip_norm: Positive | None
    schedule: Literal["linear", "noam", "constant", "step", "plateau"]
    warmup: NonNegative
    decay_factor: Share
    decay_every: Count
    decay_patience: Count
    sgd_from_epoch: Count | None
    sgd_lr: Positive
    log_every: Count
    log_parameters: bool


class CheckpointParams(Section):
    every_steps: Count | None
    every_epoch: bool
    from_epoch: Count
    documents: Count | None
    metric: Metric
    sentences: Count | Auto
    keep: Whole
    patience: Count | None


class ValidateParams(Section):
    metric: Metric
    average: bool


class SelectParams(Section):
    sentences: Count | Auto
    words: Count | Auto | None
    ratio: Share | Auto | None
    block_trigrams: bool | Auto
    sets: Literal["auto", False] = False

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.words and self.ratio:
            raise ValueError("set words or ratio, not both")
        return self


class TestParams(Section):
    precision: ScoringPrecision
    limited_recall: bool


class SummarizeParams(Section):
    input: Name
    text_column: Name | None
    id_column: Name | None
    precision: ScoringPrecision


class RuntimeParams(Section):
    device: Literal["auto", "cpu", "cuda"]
    processes: Count | Auto
    threads: Count | Auto
    pass_tokens: Count | Auto
    gradient_checkpointing: bool
    cache_gb: NonNegative


SECTIONS: dict[str, type[Section]] = {
    "data": DataParams,
    "labels": LabelParams,
    "model": ModelParams,
    "train": TrainParams,
    "checkpoint": CheckpointParams,
    "validate": ValidateParams,
    "select": SelectParams,
    "test": TestParams,
    "summarize": SummarizeParams,
    "runtime": RuntimeParams,
}

S = TypeVar("S", bound=BaseModel)


def read_yaml(path: Path) -> dict[str, Any]:
    """Read YAML 1.2, as DVC does: `3e-05` is a number and `no` is Norwegian."""
    try:
        content = YAML(typ="safe", pure=True).load(path.read_bytes())
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold keys and values")
    return content


def parse(kind: type[S], given: Any, source: object, prefix: str = "") -> S:
    """Check a section, with one line for each bad key that says what is allowed."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        problems: dict[str, list[str]] = {}
        for problem in error.errors():
            # pydantic reports each branch of a union apart, under a name that is no key.
            keys, value = [prefix] if prefix else [], given
            for part in problem["loc"]:
                if not isinstance(value, dict):
                    break
                keys.append(str(part))
                value = value.get(part, "missing")
            found = "" if problem["type"] in ("missing", "value_error") else f" is {value!r}"
            message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            message = message.replace("Field required", "is missing")
            problems.setdefault(".".join(keys) + found, []).append(message)
        lines = [f"{key}: {', or '.join(why)}".lstrip(": ") for key, why in problems.items()]
        raise UserError("\n".join(f"{source}: {line}" for line in lines)) from None


def load_params(path: Path, source: str | None = None) -> dict[str, Any]:
    """Every section of a params file, checked. `source` names the file in messages."""
    given, name = read_yaml(path), source or path
    for key in given:
        if key not in SECTIONS:
            raise UserError(f"{name}: unknown section '{key}'; allowed: {', '.join(SECTIONS)}")
    return {key: parse(kind, given.get(key), name, key) for key, kind in SECTIONS.items()}
