"""A text file to padded batches of 64: TextStream against `datasets` streaming. Linux only."""

import argparse
import itertools
import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from generated import write_paragraphs
from measuring import in_new_process, machine, megabytes
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import course_lib as cl

ROWS = 64


def ours(path: Path, vocab: cl.Vocab, shuffle: bool) -> cl.TextStream:
    return cl.TextStream(path, str.split, vocab, batch_size=ROWS, shuffle=shuffle)


def theirs(path: Path, vocab: cl.Vocab, shuffle: bool) -> Iterable[Any]:
    """As its manual has it: shuffle, a batched map, and a DataLoader that pads."""
    import datasets

    def encode(lines: list[str]) -> dict[str, list[list[int]]]:
        return {"ids": [vocab.encode(line.split(), bos=True, eos=True) for line in lines]}

    def padded(rows: list[dict[str, list[int]]]) -> tuple[torch.Tensor, ...]:
        ids = pad_sequence([torch.tensor(row["ids"]) for row in rows], True, padding_value=1)
        return ids[:, :-1], ids[:, 1:], ids[:, 1:] != 1

    lines = datasets.load_dataset("text", data_files=str(path), split="train", streaming=True)
    lines = lines.shuffle(seed=0, buffer_size=10_000) if shuffle else lines
    rows = lines.map(encode, batched=True, input_columns="text", remove_columns="text")
    return DataLoader(rows, batch_size=ROWS, collate_fn=padded)


def one_pass(name: str, path: Path, words: list[str], shuffle: bool) -> tuple[float, float, int]:
    """Seconds; the peak, in megabytes above imports and vocabulary; and the targets that came."""
    if name == "datasets":
        __import__(name)
    torch.set_num_threads(1)
    vocab = cl.Vocab.build([words])
    before, started = megabytes("VmRSS"), time.perf_counter()
    batches = (theirs if name == "datasets" else ours)(path, vocab, shuffle)
    targets = sum(int(mask.count_nonzero()) for _, _, mask in batches)
    return time.perf_counter() - started, megabytes("VmHWM") - before, targets


def resume(path: Path, vocab: cl.Vocab) -> None:
    """Stop after a batch for each 75 KB, about half an epoch. Then go on in a new stream."""
    first, second = ours(path, vocab, True), ours(path, vocab, True)
    started, running = time.perf_counter(), iter(first)
    done = sum(1 for _ in itertools.islice(running, path.stat().st_size // 75_000))
    reached, started = time.perf_counter() - started, time.perf_counter()
    second.load_state_dict(first.state_dict())
    head = next(resumed := iter(second))
    waited = time.perf_counter() - started
    pairs = itertools.islice(zip(running, itertools.chain([head], resumed)), 200)
    same = sum(torch.equal(a.inputs, b.inputs) for a, b in pairs)
    print(f"Batch {done:,} took {reached:.1f} s to reach, and {waited:.2f} s to resume at")
    print(f"{same} of the next 200 batches are the same")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", type=int, nargs="*", default=[100, 1000], help="in megabytes")
    os.environ["HF_HUB_OFFLINE"] = "1"  # even a local file would send a request, to be counted
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        for size in parser.parse_args().sizes:
            words = write_paragraphs(path := Path(folder, f"{size}.txt"), size * 10**6)
            for shuffle in (True, False):
                we, they = (
                    in_new_process(one_pass, name, path, words, shuffle)
                    for name in ("course_lib", "datasets")
                )
                if we[2] != they[2]:
                    raise SystemExit(f"The two gave {we[2]:,} and {they[2]:,} targets.")
                print(
                    f"{size:5} MB, shuffle={shuffle!s:5}: {we[0]:.1f} s and {we[1]:.0f} MB, "
                    f"against {they[0]:.1f} s and {they[1]:.0f} MB: {they[0] / we[0]:.1f} times",
                    flush=True,
                )
        resume(path, cl.Vocab.build([words]))


if __name__ == "__main__":
    main()
