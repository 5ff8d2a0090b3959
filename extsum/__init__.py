"""extsum: extractive summaries of any document."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from extsum.common.errors import UserError as UserError
    from extsum.documents.formats import read as read
    from extsum.summarizer.api import Summarizer as Summarizer
    from extsum.summarizer.api import summarize as summarize
    from extsum.summarizer.summary import Summary as Summary

__version__ = "0.3.0"

# Each name is loaded on first use, so that `extsum --help` imports next to nothing.
_HOMES = {
    "read": "documents.formats",
    "Summarizer": "summarizer.api",
    "Summary": "summarizer.summary",
    "summarize": "summarizer.api",
    "UserError": "common.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'extsum' has no attribute {name!r}")
    return getattr(import_module(f"extsum.{_HOMES[name]}"), name)
