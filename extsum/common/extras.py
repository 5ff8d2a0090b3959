"""Telling a user which extra to install."""

from collections.abc import Iterator
from contextlib import contextmanager

from extsum.common.errors import UserError


@contextmanager
def needing(extra: str, work: str) -> Iterator[None]:
    """Around the imports that only an extra provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"{work} needs {error.name}, from the {extra} extra. In a clone of extsum, run: "
            f"pip install '.[{extra}]'"
        ) from None
