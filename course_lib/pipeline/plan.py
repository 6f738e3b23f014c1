"""The steps that plan an epoch of bucketed batches: order, cut, and deal to ranks."""

import functools
import warnings
from typing import Any

import numpy as np


def length_table(lengths: Any) -> np.ndarray:
    """Lengths as an array [examples, fields], whether they came as [n] or as [n, fields]."""
    advice = "lengths must hold a whole number, or one for each field, for every example"
    try:
        table = np.asarray(lengths if hasattr(lengths, "shape") else list(lengths))
    except ValueError:
        raise ValueError(f"{advice}. Did you pass the sequences, not their lengths?") from None
    if table.ndim not in (1, 2) or (table.size and table.dtype.kind not in "iu"):
        raise ValueError(f"{advice}, not {table.dtype} values of shape {list(table.shape)}.")
    if table.size and table.min() < 0:
        raise ValueError(f"{advice}, and {table.min()} is no length.")
    return (table[:, None] if table.ndim == 1 else table).astype(np.int64)


def sort_key(lengths: np.ndarray) -> np.ndarray:
    """One number an example: by the longest field, then by the first field minus the last.

    The second part keeps (12, 9) away from (9, 12), so that both sides of a pair pad little.
    """
    longest = longest_field(lengths)
    difference = lengths[:, 0] - lengths[:, -1]  # between -longest and longest
    return narrowed(longest * (2 * longest.max(initial=0) + 1) + difference)


def longest_field(lengths: np.ndarray) -> np.ndarray:
    return functools.reduce(np.maximum, lengths.T)  # many times quicker than max(axis=1)


def narrowed(values: np.ndarray) -> np.ndarray:
    """The same numbers, none negative, in the fewest bits. NumPy sorts 16 bits in linear time."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))


def sort_pools(order: np.ndarray, key: np.ndarray, pool: int) -> np.ndarray:
    """Sort each run of `pool` examples, up and down in turn.

    A batch that spans two pools then joins long to long, or short to short.
    """
    order = order.copy()
    for number, start in enumerate(range(0, len(order), pool)):
        members = order[start : start + pool]
        keys = ~key[members] if number % 2 else key[members]  # ~ turns the order round
        members[:] = members[np.argsort(keys, kind="stable")]
    return order


def cut_order(order: np.ndarray, fits: np.ndarray, multiple_of: int) -> list[np.ndarray]:
    """Cut the order into batches, each as large as its examples' `fits` allow and never empty."""
    fits, batches, start = fits[order], [], 0
    counting = np.arange(1, int(fits.max(initial=0)) + 1, dtype=fits.dtype)
    while start < len(order):
        allowed = np.minimum.accumulate(fits[start : start + int(fits[start])])
        # As each further example joins, the batch grows and the rows allowed can only shrink.
        rows = int(np.count_nonzero(counting[: len(allowed)] <= allowed))
        rows = round_down(max(rows, 1), multiple_of)
        batches.append(order[start : start + rows])
        start += rows
    return batches


def round_down(rows: int, multiple_of: int) -> int:
    """The largest multiple that fits, or `rows` itself where not even one does."""
    return rows - rows % multiple_of or rows


def even_out(batches: list[np.ndarray], world_size: int, multiple_of: int) -> list[np.ndarray]:
    """Make the count of batches divide by `world_size`: a rank left over would wait for ever."""
    batches = list(batches)
    while len(batches) % world_size:
        place = max(range(len(batches)), key=lambda i: len(batches[i]))
        largest = batches[place]
        if len(largest) == 1:
            return _repeat_some(batches, world_size)
        half = round_down(len(largest) // 2, multiple_of)
        batches[place : place + 1] = [largest[:half], largest[half:]]
    return batches


def _repeat_some(batches: list[np.ndarray], world_size: int) -> list[np.ndarray]:
    missing = -len(batches) % world_size
    warnings.warn(
        f"{missing} example(s) repeated in this epoch: {len(batches)} batches of one example "
        f"cannot be split further to give {world_size} ranks equal steps.",
        stacklevel=2,
    )
    return batches + [batches[i % len(batches)] for i in range(missing)]
