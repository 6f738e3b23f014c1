"""Which Transformer suits a budget, and how to train it.

Small and medium were chosen on Multi30k's validation split. Large is an untuned extrapolation.
"""

from dataclasses import dataclass

from course_lib.models.transformer import Transformer


@dataclass(frozen=True)
class Recipe:
    width: int
    encoder_layers: int
    decoder_layers: int
    max_tokens: int
    lr: float  # Muon's
    adam_lr: float
    weight_decay: float

    def model(self, vocab_size: int, target_size: int) -> Transformer:
        return Transformer(
            vocab_size,
            target_size,
            width=self.width,
            encoder_layers=self.encoder_layers,
            decoder_layers=self.decoder_layers,
        )


RECIPES = {
    "small": Recipe(128, 2, 2, max_tokens=1600, lr=0.025, adam_lr=0.01, weight_decay=0.05),
    "medium": Recipe(160, 3, 3, max_tokens=2500, lr=0.02, adam_lr=0.008, weight_decay=0.07),
    "large": Recipe(256, 4, 3, max_tokens=4096, lr=0.015, adam_lr=0.005, weight_decay=0.1),
}


def size_for(minutes: float | None, steps: int | None, on_gpu: bool) -> str:
    """A larger model is better only if there is time to train it."""
    if minutes is None:  # the same on any device, so that a run in steps can be repeated
        return "small" if (steps or 0) < 3000 else "medium" if (steps or 0) < 20_000 else "large"
    if on_gpu:
        return "medium" if minutes < 1 else "large"
    return "small" if minutes < 8 else "medium" if minutes < 120 else "large"


def dropout_after(epochs: float) -> float:
    """None in the first epoch, which has nothing to learn by heart. Then more with each one."""
    return min(0.3, 0.03 * max(0.0, epochs - 1))
