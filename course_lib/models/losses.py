"""Cross-entropy with label smoothing, in fewer passes over the logits than PyTorch's own."""

from typing import Any

import torch
from torch import Tensor


def smoothed_loss(logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """`F.cross_entropy(logits, labels, label_smoothing=smoothing)`, for logits [tokens, ids]."""
    return _SmoothedLoss.apply(logits, labels, smoothing)


class _SmoothedLoss(torch.autograd.Function):
    """The logits are a small model's largest tensor by far. Autograd would make four more of
    that size, in 32 bits. But the gradient is known: the probabilities, less the wanted ones.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        log_probs = logits.log_softmax(dim=-1, dtype=logits.dtype)  # [tokens, ids]
        context.save_for_backward(log_probs, labels)
        context.smoothing = smoothing
        at_labels = log_probs.gather(1, labels[:, None]).float().mean()
        return -(1 - smoothing) * at_labels - smoothing * log_probs.mean(dim=1).float().mean()

    @staticmethod
    def backward(context: Any, *incoming: Tensor) -> tuple[Tensor, None, None]:
        log_probs, labels = context.saved_tensors
        tokens, ids = log_probs.shape
        gradient = log_probs.exp().sub_(context.smoothing / ids)
        gradient[torch.arange(tokens, device=labels.device), labels] -= 1 - context.smoothing
        return gradient.mul_(incoming[0] / tokens), None, None
