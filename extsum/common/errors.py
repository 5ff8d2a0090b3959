"""Failures that a user can fix, and how they are shown."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


class UserError(ValueError):
    """Bad input or a bad setting. The message names the file, row or key."""


def note(message: str) -> None:
    """Tell the user something, keeping standard output for results."""
    print(message, file=sys.stderr, flush=True)


def _fail(message: str, status: int = 1) -> NoReturn:
    note(f"error: {message}")
    raise SystemExit(status)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn what is not a bug into one message and a non-zero exit."""
    try:
        yield
    except UserError as error:
        _fail(str(error))
    except KeyboardInterrupt:
        _fail("interrupted", 130)
    except BrokenPipeError:
        raise  # the reader left, as `head` does; the command line exits quietly
    except Exception as error:
        # torch, safetensors, Arrow and SQLite each have their own type for these two failures.
        text = str(error).lower()
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        if full or "no space left" in text or "disk is full" in text:
            _fail(
                "the disk is full. Free some space (.cache/ is safe to delete, and `dvc gc` "
                "clears old outputs) and run again; training carries on from its last save."
            )
        if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
            _fail(
                "out of memory. Lower runtime.pass_tokens or set runtime.gradient_checkpointing "
                "to true and run again; training carries on from its last save."
            )
        if isinstance(error, OSError):
            _fail(str(error))
        raise
