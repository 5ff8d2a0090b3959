"""Failures that a user can fix, and how they are shown."""

import errno
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_CONTROL = re.compile(r"\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class UserError(ValueError):
    """Bad input or a bad setting. The message names the file, row or key."""


class Terminated(BaseException):
    """To SIGTERM what KeyboardInterrupt is to Ctrl-C."""


def unwind_on_sigterm() -> None:
    def stop(*_: object) -> NoReturn:
        raise Terminated

    signal.signal(signal.SIGTERM, stop)


def printable(text: str) -> str:
    """With each control character spelt out, so that a document cannot drive the terminal."""
    return _CONTROL.sub(lambda c: " " if c[0].isspace() else f"\\x{ord(c[0]):02x}", text)


def note(message: str) -> None:
    """Tell the user something, keeping standard output for results."""
    print(printable(message), file=sys.stderr, flush=True)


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
    except Terminated:
        _fail("stopped by SIGTERM before the end of the input", 143)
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
