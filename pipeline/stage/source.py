"""What `model.encoder` names: a hub id, an encoder's folder, an earlier model, or a light one."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from extsum.common.disk import digest
from extsum.common.errors import UserError
from extsum.scoring.hub import quiet_transformers
from extsum.scoring.saved import READY, SETTINGS_FILE, TOKENIZER_FILE, SavedModel, settings_folder
from extsum.scoring.tokenizer import Tokenizer, load_tokenizer

NEW_LIGHT = "light"


def earlier_model(name: str) -> SavedModel | None:
    folder = READY if name == "ready" else Path(name)
    found = name != NEW_LIGHT and (settings_folder(folder) / SETTINGS_FILE).is_file()
    return SavedModel(folder) if found else None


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


def fetch_tokenizer(name: str, revision: str | None) -> tuple[Tokenizer | None, str | None]:
    """An encoder's tokenizer, and the commit that a hub id resolved to or a folder's hash.

    A light model has no tokenizer.
    """
    if name == NEW_LIGHT:
        return None, None
    with loading(name):
        if earlier := earlier_model(name):
            tokenizer = None if earlier.is_light else load_tokenizer(earlier.shared)
            return tokenizer, digest(earlier.folder)
        commit = None
        if not Path(name).is_dir():
            from huggingface_hub import hf_hub_download

            commit = Path(hf_hub_download(name, "config.json", revision=revision)).parent.name
        return Tokenizer(_tokenizer_definition(name, commit)), commit or digest(Path(name))
