"""Planning an epoch of token-budget batches, against one stable argsort of as many floats."""

import numpy as np
from generated import WMT14_PAIRS, pair_lengths
from measuring import machine, median_seconds

import course_lib as cl


def measure(count: int) -> None:
    lengths, floats = pair_lengths(count), np.random.default_rng(0).random(count)
    sampler = cl.BucketBatchSampler(lengths, max_tokens=4096)
    jobs = {
        "argsort": lambda: np.argsort(floats, kind="stable"),
        "to the first batch": lambda: next(iter(sampler)),  # each pass plans a new epoch whole
        "every batch, as lists": lambda: sum(1 for _ in sampler),
        "making the sampler, once": lambda: cl.BucketBatchSampler(lengths, max_tokens=4096),
    }
    seconds = median_seconds(jobs, 5)
    print(f"{count:,} pairs, {len(sampler):,} batches")
    for name, taken in seconds.items():
        print(f"  {name:26}{taken:7.3f} s {taken / seconds['argsort']:5.2f} argsorts")


if __name__ == "__main__":
    print(machine())
    measure(WMT14_PAIRS // 10)
    measure(WMT14_PAIRS)
