"""Private memory while training from shards, by the size of the corpus. Linux only.

Private is what the system cannot take back: the anonymous pages of the process and its workers,
with a page that they share counted once. Mapped pages of the shards are left out.
"""

import itertools
import multiprocessing
import os
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from generated import WMT14_PAIRS, pair_lengths, pairs
from measuring import in_new_process, machine, megabytes

import course_lib as cl
from course_lib import models

IDS, STEPS = 6000, 10


def watch(readings: list[float]) -> None:
    while True:
        family = [os.getpid(), *(child.pid or 0 for child in multiprocessing.active_children())]
        with suppress(OSError, IndexError):  # a worker has just ended
            readings.append(sum(megabytes("Pss_Anon", pid, "smaps_rollup") for pid in family))
        time.sleep(0.05)


def train_on(folder: Path, workers: int, start: str | None) -> tuple[float, int, float]:
    """The peak in megabytes, and then how many batches the loader alone gave in how long."""
    readings: list[float] = []
    threading.Thread(target=watch, args=[readings], daemon=True).start()
    options: dict[str, Any] = {"num_workers": workers, "multiprocessing_context": start}
    loader = cl.bucket_loader(cl.open_shards(folder), max_tokens=4096, **options)
    model = models.Transformer(IDS)
    models.train(
        model, loader, lambda b: model.loss(b["source"], b["target"]), steps=STEPS, progress=False
    )
    started = time.perf_counter()
    # Many more batches, in case memory grows with the rows that have been touched.
    batches = sum(1 for _ in itertools.islice(loader, 2000 if workers else None))
    return max(readings), batches, time.perf_counter() - started


def multi30k_lengths() -> np.ndarray:
    train = cl.load_corpus("multi30k", ["train"])["train"]
    tokenize = cl.SubwordTokenizer.train([*train["de"], *train["en"]], IDS)
    return np.array([[len(tokenize(text)) + 2 for text in train[s]] for s in ("de", "en")]).T


def main() -> None:
    print(machine())
    corpora = [multi30k_lengths(), pair_lengths(WMT14_PAIRS // 10), pair_lengths(WMT14_PAIRS)]
    smallest: dict[str | None, float] = {}
    for lengths in corpora:
        with tempfile.TemporaryDirectory() as scratch:
            started = time.perf_counter()
            cl.write_shards(folder := Path(scratch, "shards"), pairs(lengths, IDS))
            taken, size = time.perf_counter() - started, sum(map(os.path.getsize, folder.iterdir()))
            print(f"{len(lengths):,} pairs: {size / 1e6:,.0f} MB, written in {taken:.1f} s")
            for workers, start in ((0, None), (2, "fork"), (2, "spawn")):
                peak, batches, seconds = in_new_process(train_on, folder, workers, start)
                more = peak - smallest.setdefault(start, peak)
                print(
                    f"  {workers} workers {start or '':6}{peak:6.0f} MB ({more:+.0f}), "
                    f"{batches:,} batches in {seconds:.1f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()
