"""Counting tokens as the user's own tokenizer does."""

import math
from collections.abc import Callable, Mapping, Sized
from functools import lru_cache
from pathlib import Path
from typing import Any

from extsum.common.errors import UserError

# A tokenizer.json, its folder, a hub id, or a function from a text to its tokens or their number.
TokenizerChoice = str | Path | Callable[[str], int | Sized]


@lru_cache(4)
def _loaded(name: str) -> Callable[[str], Sized]:
    from tokenizers import Tokenizer

    path = Path(name) / "tokenizer.json" if Path(name).is_dir() else Path(name)
    try:
        is_file = path.exists() or path.suffix == ".json"
        tokenizer = Tokenizer.from_file(str(path)) if is_file else Tokenizer.from_pretrained(name)
    except Exception as error:  # tokenizers raises a bare Exception, and the hub's client others
        cause = str(error).strip().split("\n")[0]
        raise UserError(
            f"tokenizer: cannot load '{name}' as a file or from the hub: {cause}"
        ) from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return lambda text: tokenizer.encode(
        text.encode(errors="replace").decode(), add_special_tokens=False
    )


def token_counter(choice: TokenizerChoice) -> Callable[[str], int]:
    tokenize = choice if callable(choice) else _loaded(str(choice))

    def count(text: str) -> int:
        tokens: Any = tokenize(text)
        if isinstance(tokens, Mapping):  # as a transformers tokenizer gives them
            tokens = tokens["input_ids"]
        if hasattr(tokens, "shape"):  # perhaps (1, tokens)
            return math.prod(tokens.shape) if tokens.shape else int(tokens)
        if isinstance(tokens, list) and len(tokens) == 1 and isinstance(tokens[0], list):
            tokens = tokens[0]
        if not isinstance(tokens, Sized | int):
            raise UserError(f"tokenizer: it must give tokens or their number, not {tokens!r:.40}")
        return len(tokens) if isinstance(tokens, Sized) else tokens

    return count
