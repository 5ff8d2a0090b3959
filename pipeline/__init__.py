"""extsum: train, evaluate and run extractive summarizers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.errors import UserError
    from pipeline.summarizer import Summarizer, Summary

__version__ = "0.2.0"
__all__ = ["Summarizer", "Summary", "UserError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that importing the package does not import torch.
    if name not in __all__:
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")
    return getattr(import_module("pipeline.summarizer"), name)
