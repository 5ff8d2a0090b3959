"""Naming a language, and finding a text's."""

from typing import Annotated

from pydantic import Field

Language = Annotated[str, Field(pattern=r"^[a-z]{2,3}$")]
