"""The slow part of a stream, which workers take on: from a pool of blocks to its ids."""

import itertools
import sys
from collections.abc import Callable, Iterable
from dataclasses import astuple, dataclass

import numpy as np
from torch.utils.data import Dataset

from course_lib.pipeline.blocks import Block
from course_lib.pipeline.preparing import LengthCounts, LengthLimits
from course_lib.pipeline.ragged import Ragged
from course_lib.pipeline.vocab import Vocab

Pool = tuple[Ragged, LengthCounts]  # a row of ids for each line that was kept


@dataclass(frozen=True)
class PoolEncoder(Dataset[Pool]):
    """A dataset whose index is a list of blocks."""

    tokenize: Callable[[str], list[str]]
    vocab: Vocab
    limits: LengthLimits
    encoding: str

    def __getitem__(self, blocks: list[Block]) -> Pool | Exception:  # type: ignore[override]
        try:
            parts, counts = zip(*map(self._encode, blocks))
        except (OSError, ValueError) as error:
            return error  # raised in the main process, without a worker's traceback round it
        values = np.concatenate([part.values for part in parts])
        ids = Ragged.from_lengths(values, np.concatenate([part.lengths for part in parts]))
        return ids, add_counts(counts)

    def _encode(self, block: Block) -> Pool:
        lines = list(map(self.tokenize, block.lines(self.encoding)))
        kept, counts = self.limits.keep(np.array(list(map(len, lines)))[:, None])
        most, encode = self.limits.max_length or sys.maxsize, self.vocab.encode
        # A truncated line gets no <eos>: the model should not learn that text ends there.
        rows = [
            encode(tokens, True, True) if len(tokens) <= most else encode(tokens[:most], True)
            for tokens in (lines[number] for number in kept.tolist())
        ]
        lengths = list(map(len, rows))
        values = np.fromiter(itertools.chain.from_iterable(rows), np.int32, sum(lengths))
        return Ragged.from_lengths(values, lengths), counts


def add_counts(counts: Iterable[LengthCounts]) -> LengthCounts:
    return LengthCounts(*map(sum, zip(*map(astuple, counts))))
