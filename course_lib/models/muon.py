"""Muon, the optimizer for hidden matrices, and its pairing with AdamW for everything else.

`torch.optim.Muon` is the same idea. But it always computes in bfloat16, which is very slow on a
CPU without instructions for that, and the oldest torch that we support doesn't have it.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from course_lib.models.hardware import device_of, pick_precision

# s -> a s + b s³ + c s⁵ lifts small values fast and keeps all near 1. These are Keller Jordan's.
A, B, C = 3.4445, -4.7750, 2.0315
ROUNDS = 3


def orthogonalize(matrices: Tensor) -> Tensor:
    """Bring the strength of each direction towards 1, roughly. [matrices, rows, columns]"""
    if matrices.shape[1] > matrices.shape[2]:  # work on the smaller of the two squares
        return orthogonalize(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    square = x @ x.mT  # [matrices, rows, rows]
    # Scale each row as far as is safe, which saves about two rounds: no strength passes 1.
    scale = square.abs().sum(dim=2, keepdim=True).clamp(min=1e-12).rsqrt()
    x, square = x * scale, square * scale * scale.mT
    for done in range(ROUNDS):
        square = x @ x.mT if done else square
        x = torch.baddbmm(x, torch.baddbmm(square, square, square, beta=B, alpha=C), x, beta=A)
    return x


class Muon(torch.optim.Optimizer):
    """Gradient descent with momentum, where each matrix's step is orthogonalized first."""

    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, precision: torch.dtype
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.9})
        self.precision = precision

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        loss = torch.enable_grad()(closure)() if closure else None  # as Lightning calls it
        for group in self.param_groups:
            by_shape = defaultdict(list)  # matrices of one shape go through together
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for (rows, columns), weights in by_shape.items():
                steps = torch.stack([self._look_ahead(w, group["momentum"]) for w in weights])
                size = group["lr"] * max(1, rows / columns) ** 0.5
                for weight, step in zip(weights, orthogonalize(steps.to(self.precision))):
                    weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(step, alpha=size)
        return loss

    def _look_ahead(self, weight: Any, momentum: float) -> Tensor:
        """Nesterov's momentum: the running mean of the gradients, leaning towards the newest."""
        if not (state := self.state[weight]):
            state["mean"] = torch.zeros_like(weight)
        return weight.grad.lerp(state["mean"].lerp_(weight.grad, 1 - momentum), momentum)


def muon_optimizers(
    model: nn.Module,
    *,
    lr: float = 0.025,
    adam_lr: float = 0.01,
    weight_decay: float = 0.05,
    precision: torch.dtype | None = None,
) -> list[torch.optim.Optimizer]:
    """For `train`: Muon for the weights of linear layers, and AdamW for embeddings and the rest."""
    hidden = [module.weight for module in model.modules() if isinstance(module, nn.Linear)]
    rest = [weight for weight in model.parameters() if all(weight is not h for h in hidden)]
    groups: list[dict[str, Any]] = [
        {"params": [w for w in rest if w.ndim > 1], "weight_decay": 2 * weight_decay},
        {"params": [w for w in rest if w.ndim < 2], "weight_decay": 0},  # gains and biases
    ]
    precision = precision or pick_precision(device_of(model), include_cpu=True)
    if precision == torch.float16:  # its range is too narrow for the squares of small numbers
        precision = torch.float32
    return [
        Muon(hidden, lr, weight_decay, precision),
        torch.optim.AdamW(groups, adam_lr, betas=(0.9, 0.98), fused=True),
    ]
