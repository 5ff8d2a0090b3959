"""Finding how much an encoder's logits should count beside its light model's."""

from collections.abc import Sequence
from dataclasses import replace

from extsum.networks.network import EncoderModel
from extsum.scoring.passage import Scores
from pipeline.stage.prepared import Example
from pipeline.stage.validation import mean_loss

_SHARES = (0.5, 0.35, 0.65, 0.2, 0.8)  # a tie goes to the first


def blend(model: EncoderModel, examples: Sequence[Example], scores: list[Scores]) -> list[Scores]:
    """Give the model the share with the least loss, and return `scores` as they are with that."""
    if model.light is None:
        return scores
    priors = [model.light.score([example.passage])[0].logits for example in examples]
    before = model.setup.encoder_share

    def with_share(share: float) -> list[Scores]:
        return [
            replace(own, logits=prior + share / before * (own.logits - prior))
            for own, prior in zip(scores, priors, strict=True)
        ]

    best = min(_SHARES, key=lambda share: mean_loss(examples, with_share(share)))
    model.setup = model.setup.model_copy(update={"encoder_share": best})
    return with_share(best)
