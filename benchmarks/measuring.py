"""What the benchmarks share: fair timing, and a line that says where they ran."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch

from course_lib.models import pick_precision


def median_seconds(jobs: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The jobs take turns, so that a slow spell of the machine hits them all."""
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            started = time.perf_counter()
            job()
            times[name].append(time.perf_counter() - started)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    has_bf16 = pick_precision(torch.device("cpu"), include_cpu=True) == torch.bfloat16
    return (
        f"{next(names, platform.machine())} {'with' if has_bf16 else 'without'} bf16 instructions, "
        f"{os.cpu_count()} cores, "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )
