"""From lists of ids to a real DataLoader, in one call."""

from typing import Any

import torch
from torch.utils.data import DataLoader

from course_lib.pipeline.bucketing import BucketBatchSampler
from course_lib.pipeline.columns import ColumnDataset, Columns, Dims, PadIds


def bucket_loader(
    columns: Columns,
    *,
    batch_size: int | None = None,
    max_tokens: int | None = None,
    pad_id: PadIds = 1,
    time_first: bool = False,
    dims: Dims = None,
    shuffle: bool = True,
    seed: int = 0,
    rank: int = 0,
    world_size: int = 1,
    pool_size: int | None = 100,
    multiple_of: int = 1,
    drop_last: bool = False,
    **loader_options: Any,
) -> DataLoader[Any]:
    """A DataLoader of padded batches, which a `BucketBatchSampler` plans.

    Further options, such as `num_workers` and `pin_memory`, go to the DataLoader.
    """
    dataset = ColumnDataset(columns, pad_id, time_first, dims)
    sampler = BucketBatchSampler(
        dataset.lengths,
        batch_size=batch_size,
        max_tokens=max_tokens,
        shuffle=shuffle,
        seed=seed,
        rank=rank,
        world_size=world_size,
        pool_size=pool_size,
        multiple_of=multiple_of,
        drop_last=drop_last,
    )
    # Without a generator of its own, each pass would draw from the one that dropout uses.
    loader_options.setdefault("generator", torch.Generator().manual_seed(seed))
    loader_options.setdefault("collate_fn", unchanged)
    return DataLoader(dataset, batch_sampler=sampler, **loader_options)


def bucket_loaders(
    train: Columns, *held_out: Columns, **options: Any
) -> tuple[DataLoader[Any], ...]:
    """A loader for each split. The first is for training; the others shuffle and drop nothing."""
    for_evaluation: dict[str, Any] = options | {"shuffle": False, "drop_last": False}
    others = (bucket_loader(columns, **for_evaluation) for columns in held_out)
    return (bucket_loader(train, **options), *others)


def unchanged(batch: Any) -> Any:
    return batch  # a function with a name, because spawned workers cannot unpickle a lambda
