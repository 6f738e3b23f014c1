"""Turning a failure deep in PyTorch into advice."""

from collections.abc import Iterator
from contextlib import contextmanager

# Each device has its own words, and only CUDA has its own type of error.
NO_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc")


@contextmanager
def out_of_memory_advice(advice: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(w in str(error) for w in NO_MEMORY):
            raise
        raise MemoryError(f"Memory ran out. {advice}") from error
