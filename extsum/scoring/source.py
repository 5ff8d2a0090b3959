"""What `model.encoder` names, and the record of it that preprocess leaves for train."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from extsum.common.disk import digest
from extsum.common.errors import UserError
from extsum.common.settings import Section
from extsum.scoring.tokenizer import Tokenizer

SETTINGS_FILE = "extsum.json"
TOKENIZER_FILE = "tokenizer.json"
CHECKPOINT_FILE = "checkpoint.json"


class Setup(Section):
    """What the prepared splits were made with. A model keeps it for good."""

    corpus: str
    language: str
    summary_size: int
    encoder_commit: str | None  # through this, new weights in a folder make train stale
    parts: dict[str, int] = {}  # of a mix, each with its number of training documents


def settings_folder(folder: Path) -> Path:
    """A checkpoint shares the settings and tokenizer of the folder above it."""
    return folder.resolve().parent if (folder / CHECKPOINT_FILE).is_file() else folder


def is_extsum_model(name: str) -> bool:
    return (settings_folder(Path(name)) / SETTINGS_FILE).is_file()


def quiet_transformers() -> Any:
    """The transformers module, without its notes on the task heads that we leave unloaded."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    import transformers

    transformers.utils.logging.disable_progress_bar()
    return transformers


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # transformers and the hub's client raise many types
        cause = str(error).strip().split("\n")[0]
        raise UserError(
            f"model.encoder: cannot load '{name}' as a folder or from the hub: {cause}"
        ) from None


def _tokenizer_definition(name: str, commit: str | None) -> str:
    try:
        stock = quiet_transformers().AutoTokenizer.from_pretrained(
            name, revision=commit, trust_remote_code=False
        )
    except Exception as error:
        # Failing to read a SentencePiece file, transformers goes on to try it as tiktoken's.
        if not re.search("(?i)sentencepiece|tiktoken", str(error)):
            raise
        raise UserError(
            f"it has no {TOKENIZER_FILE}, only a SentencePiece or tiktoken file. Run `pip install "
            "sentencepiece protobuf tiktoken` to have that converted, or choose another encoder"
        ) from None
    if len(stock) <= len(stock.all_special_ids):
        raise UserError("it has no tokenizer files")
    if not hasattr(stock, "backend_tokenizer"):
        raise UserError(f"its tokenizer has no {TOKENIZER_FILE} form; choose another encoder")
    return stock.backend_tokenizer.to_str()


def fetch_tokenizer(name: str, revision: str | None) -> tuple[Tokenizer, str | None]:
    """An encoder's tokenizer, and the commit that a hub id resolved to or a folder's hash."""
    with loading(name):
        if is_extsum_model(name):
            path = settings_folder(Path(name)) / TOKENIZER_FILE
            return Tokenizer(path.read_text(encoding="utf-8")), digest(Path(name))
        commit = None
        if not Path(name).is_dir():
            from huggingface_hub import hf_hub_download

            commit = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
        return Tokenizer(_tokenizer_definition(name, commit)), commit or digest(Path(name))
