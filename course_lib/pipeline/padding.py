"""Padding for people who bring their own dataset."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from course_lib.pipeline.batch import Batch, Padded
from course_lib.pipeline.columns import ColumnDataset, Dims, PadIds
from course_lib.pipeline.nested import Nested
from course_lib.pipeline.ragged import Ragged


def pad(
    sequences: Iterable[Any], pad_id: float = 1, *, time_first: bool = False, dims: int = 1
) -> Padded:
    """Fill lists, arrays or CPU tensors out to the longest, and say which places are real.

    They may differ in size along their first `dims` dimensions, such as an image's two.
    """
    ragged = Ragged.from_rows(sequences) if dims == 1 else Nested(sequences, dims)
    return ragged.take(np.arange(len(ragged)), pad_id, time_first)


def collate(
    examples: Iterable[Mapping[str, Any]],
    pad_id: PadIds = 1,
    *,
    time_first: bool = False,
    dims: Dims = None,
) -> Batch:
    """A `collate_fn` for examples that are dicts. Set its options with `functools.partial`."""
    if not (rows := list(examples)):
        return Batch({})
    dataset = ColumnDataset(examples_to_columns(rows), pad_id, time_first, dims)
    # A collate_fn is never told where its examples came from, so the batch has no index.
    return Batch(dataset.__getitems__(range(len(rows))).columns)


def examples_to_columns(rows: list[Mapping[str, Any]]) -> dict[str, list[Any]]:
    for row in rows:
        if not isinstance(row, Mapping):
            raise TypeError(
                f"Examples are dicts, such as {{'de': ids, 'label': 1}}, not a "
                f"{type(row).__name__}. To batch bare sequences, use pad."
            )
        if row.keys() != rows[0].keys():
            raise ValueError(f"Examples differ in their keys: {list(rows[0])} and {list(row)}.")
    return {name: [row[name] for row in rows] for name in rows[0]}
