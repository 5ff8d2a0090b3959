"""What a caller asks for, and the policy that follows from it for a given model."""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import StringConstraints, model_validator

from extsum.common.errors import UserError
from extsum.common.settings import Added, Auto, Count, Section, Share, parse
from extsum.selection.policy import Policy, Unit
from extsum.summarizer.tokens import TokenizerChoice, token_counter
from extsum.text.language import Language

Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]


class SelectParams(Section):
    """The `select` section of params.yaml. Each `auto` is the value that validation tuned."""

    sets: Annotated[bool | Auto, Added(2, before=False)] = "auto"
    sentences: Count | Auto = "auto"
    words: Count | Auto | None = None
    ratio: Share | Auto | None = None
    block_trigrams: bool | Auto = True
    reader_rules: Annotated[bool, Added(3, before=True)] = True

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.words and self.ratio:
            raise ValueError("set words or ratio, not both")
        return self

    @property
    def unit(self) -> Unit:
        return "words" if self.words else "ratio" if self.ratio else "sentences"

    def policy(self, tuned: Policy) -> Policy:
        size = getattr(self, self.unit)
        policy = tuned if self.sets else tuned.by_score()
        for name in ("block_trigrams", "reader_rules"):
            if getattr(self, name) != "auto":
                policy = replace(policy, **{name: getattr(self, name)})
        if size != "auto":
            return replace(policy, unit=self.unit, length=size, varying=False)
        if self.unit not in ("sentences", tuned.unit):
            raise UserError(
                f"{self.unit} is 'auto', but this model's length was tuned in {tuned.unit}; give a "
                "number, or leave it out for the model's own length"
            )
        return policy


class Request(SelectParams):
    """The options of the API, the command and the server. What is left out is the model's own."""

    block_trigrams: bool | Auto = "auto"
    reader_rules: bool | Auto = "auto"  # type: ignore[assignment]
    language: Language | None = None
    query: Query | None = None
    tokens: Count | None = None
    tokenizer: TokenizerChoice | None = None

    @classmethod
    def of(cls, **options: Any) -> "Request":
        given = {key: value for key, value in options.items() if value is not None}
        if len(given.keys() & {"sentences", "words", "ratio", "tokens"}) > 1:
            raise UserError("give only one of sentences, words, ratio and tokens")
        if "tokens" in given and "tokenizer" not in given:
            raise UserError("tokens needs a tokenizer: a tokenizer.json, a hub id or a function")
        return parse(cls, given, "options")

    def policy(self, tuned: Policy) -> Policy:
        policy = super().policy(tuned)
        if self.query is not None and self.block_trigrams == "auto":
            # The sentences that answer one question share its words.
            policy = replace(policy, block_trigrams=False)
        if self.tokens is None or self.tokenizer is None:
            return policy
        count = token_counter(self.tokenizer)
        return replace(policy, unit="tokens", length=self.tokens, varying=False, count_tokens=count)
