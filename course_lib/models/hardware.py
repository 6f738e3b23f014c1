"""Choosing where to compute, and how precisely."""

import os

import torch
from torch import nn


def pick_device() -> torch.device:
    """An NVIDIA GPU if there is one, else Apple's, else the CPU. COURSE_DEVICE overrides it."""
    if chosen := os.environ.get("COURSE_DEVICE"):
        return torch.device(chosen)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def usable_device(name: str | None) -> torch.device:
    """The named device, or else `pick_device`'s. One that isn't there is an error now."""
    try:
        device = torch.device(name) if name else pick_device()
        torch.zeros(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).partition("\n")[0][:80]
        raise ValueError(f"PyTorch cannot use that device ({reason}). Try cpu.") from error
    return device


def pick_precision(device: torch.device, *, include_cpu: bool = False) -> torch.dtype:
    """The 16-bit type that an NVIDIA GPU has in hardware, and float32 anywhere else.

    With `include_cpu`, a CPU gets bfloat16 if it has instructions for it. Emulated, it is slower.
    """
    if device.type == "cpu" and include_cpu and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    if device.type != "cuda":
        return torch.float32
    # Ask the hardware's generation: is_bf16_supported() says yes on a T4, which only emulates it.
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def computing_in(precision: torch.dtype, device: torch.device) -> torch.autocast:
    """Inside this block, products of matrices use `precision`. The weights stay in float32."""
    return torch.autocast(device.type, precision, enabled=precision != torch.float32)


def device_of(model: nn.Module) -> torch.device:
    return next(model.parameters()).device
