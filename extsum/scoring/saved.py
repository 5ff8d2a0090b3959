"""A model's folder: safetensors and JSON, which load offline and run no code. Imports no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np

from extsum.common.disk import read_json, replacing, write_json
from extsum.common.errors import UserError
from extsum.common.settings import FORMAT, Section, migrated, parse
from extsum.scoring.light.scorer import LightScorer
from extsum.scoring.params import ModelParams
from extsum.scoring.tensor_files import load_arrays, save_arrays
from extsum.text.vocabulary import Vocabulary

SETTINGS_FILE = "extsum.json"
TOKENIZER_FILE = "tokenizer.json"
WEIGHTS_FILE = "model.safetensors"
WORDS_FILE = "words.safetensors"  # a light model's vocabulary
SHORTLIST_FILE = "shortlist.safetensors"  # the weights of an encoder model's light model
CHECKPOINT_FILE = "checkpoint.json"
FROZEN_FILE = "frozen.safetensors"  # beside checkpoints: the weights that they all share

READY = Path(__file__).parents[1] / "ready"
LIGHT: dict[str, Any] = {"light": {}}  # what a light model has in place of an encoder's shape


class Setup(Section):
    """What a model keeps of how it was made, mostly from the prepared splits."""

    corpus: str
    language: str
    summary_size: int
    encoder_commit: str | None  # through this, new weights in a folder make train stale
    parts: dict[str, int] = {}  # of a mix, each with its number of training documents
    queries: Literal["none", "some", "all"] = "none"  # which training documents had a question
    encoder_share: float = 0.5  # of a shortlisted sentence's logit; validation tunes it


def settings_folder(folder: Path) -> Path:
    """A checkpoint shares the settings and tokenizer of the folder above it."""
    return folder.resolve().parent if (folder / CHECKPOINT_FILE).is_file() else folder


@contextmanager
def opening(path: Path) -> Iterator[Path]:
    """Whatever goes wrong in here is put down to this file."""
    try:
        yield path
    except (UserError, MemoryError, ImportError):
        raise
    except Exception as error:  # tokenizers raises a bare Exception
        raise UserError(f"{path} is missing or damaged ({error}); fetch the model again") from None


class SavedModel:
    """A model or a checkpoint, of this format or an earlier one."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.shared = folder, settings_folder(folder)
        if not (self.shared / SETTINGS_FILE).is_file():
            raise UserError(
                f"{folder} is not a model: it has no {SETTINGS_FILE}. Train one with `dvc repro`, "
                "or fetch one with `dvc pull`."
            )
        with opening(self.shared / SETTINGS_FILE) as path:
            settings = read_json(path)
            self.format: int = settings["format"]
            if self.format > FORMAT:
                raise UserError(f"{path} is in format {self.format}; upgrade extsum to open it")
            given = migrated(ModelParams, settings["model"], self.format)
            self.params = parse(ModelParams, given, path, "model")
            self.setup = parse(Setup, settings["setup"], path, "setup")
            self.select: dict[str, Any] = settings["select"]
            self.encoder: dict[str, Any] = settings["encoder"]

    @property
    def is_light(self) -> bool:
        return self.encoder == LIGHT

    def weights(self) -> dict[str, np.ndarray]:
        frozen = load_arrays(self.shared / FROZEN_FILE) if self.shared != self.folder else {}
        return frozen | load_arrays(self.folder / WEIGHTS_FILE)

    def light(self) -> LightScorer | None:
        """The model itself if it is a light one, or else the one that shortlists for it."""
        if not self.is_light and not self.params.shortlist:
            return None
        with opening(self.shared / WORDS_FILE) as path:
            vocabulary = Vocabulary(**load_arrays(path))
        with opening(self.folder / WEIGHTS_FILE):
            weights = self.weights() if self.is_light else load_arrays(self.shared / SHORTLIST_FILE)
            return LightScorer(weights, vocabulary)


def save_settings(
    folder: Path, params: ModelParams, setup: Setup, select: dict[str, Any], encoder: dict[str, Any]
) -> None:
    sections = {"model": params.model_dump(), "setup": setup.model_dump(), "select": select}
    write_json(folder / SETTINGS_FILE, {"format": FORMAT, **sections, "encoder": encoder})


def save_vocabulary(vocabulary: Vocabulary, folder: Path) -> None:
    with replacing(folder / WORDS_FILE) as draft:
        save_arrays(vocabulary.arrays(), draft)
