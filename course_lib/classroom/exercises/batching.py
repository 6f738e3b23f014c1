"""The exercises of lessons 02, 03 and 04."""

from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise
from numbers import Integral
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, tensor

from course_lib.classroom.exercises.grading import Compared, Exercise, Judged
from course_lib.pipeline.audit import audit

T, F = True, False


def _pairs(ids: list[int], length: int, starts: range, ahead: int = 0) -> list[Any]:
    return [(ids[start : start + length], ids[start + length + ahead]) for start in starts]


def _steps(batches: list[list[int]]) -> list[bool]:
    return [b == a + 1 for before, after in pairwise(batches) for a, b in zip(before, after)]


def _judge_random_batches(answer: Any, size: int, batch_size: int) -> str | None:
    sampler = answer(size, batch_size)
    if not isinstance(answer(size, batch_size).__iter__(), Iterator):
        return "__iter__ must yield the batches one by one, or return iter(a_list)."
    if not isinstance(sampler.__len__(), Integral):
        return "__len__ must return a whole number. math.ceil gives one, and / does not."
    if any(isinstance(batch, int) for batch in islice(answer(size, batch_size), 1)):
        return "It yields single indices. A batch sampler yields a list of them at a time."
    report = audit(sampler, [1] * size)
    first, second = report.epochs
    if not first.ended:
        return "A pass never ends. Stop after each index has come once."
    if first.batches and not second.batches:
        return "Your sampler is empty on the second epoch: did you store a generator?"
    if first.repeated or second.repeated:
        return "Some indices come twice in an epoch. Shuffle once and cut, rather than draw."
    if dropped := first.dropped or second.dropped:
        return f"{len(dropped)} of the {size} indices never came. Is the short last batch missing?"
    sizes = sorted(map(len, first.batches), reverse=True)
    if sizes != [min(batch_size, size - start) for start in range(0, size, batch_size)]:
        return f"The batches have sizes {sizes}. All but one should have {batch_size} indices."
    if not report.len_is_true:
        return f"len() gives {first.claimed_len}, not {len(sizes)}. Count batches, and round up."
    # Only on the large case: two honest shuffles of a few indices can come out the same.
    if size >= 100 and not report.epochs_differ:
        return "Both epochs are the same. Shuffle inside __iter__, and don't reseed there."
    if size >= 100 and report.met_again == 1:
        return "The same examples always share a batch. Shuffle the indices before you cut."
    return None


def _cut(
    lengths: list[int], too_big: Callable[[list[int]], bool], allow_empty: bool = False
) -> list[list[int]]:
    batches: list[list[int]] = [[]]
    for length in lengths:
        if too_big([*batches[-1], length]) and (batches[-1] or allow_empty):
            batches.append([])
        batches[-1].append(length)
    return batches


def _by_area(lengths: list[int], budget: int, allow_empty: bool = False) -> list[list[int]]:
    return _cut(lengths, lambda batch: len(batch) * max(batch) > budget, allow_empty)


def length_mask(lengths: Tensor, width: int) -> Tensor:
    return torch.arange(width) < lengths[:, None]


def hide_padding(values: Tensor, lengths: Tensor, fill: float = -torch.inf) -> Tensor:
    return values.masked_fill(~length_mask(lengths, values.shape[1]), fill)


def _left_mask(lengths: Tensor) -> Tensor:
    return length_mask(lengths, int(lengths.max())).flip(1)


EXERCISES: dict[str, Exercise] = {
    "unbatchify": Compared(
        cases=[(tensor([[0, 2], [1, 3]]),), (tensor([[7, 9], [3, 1], [8, 4]]),), (tensor([[5]]),)],
        right=lambda grid: grid.T.flatten(),
        advice="Read down column 0, then down column 1, and so on, into one dimension.",
        mistakes={
            "You read along the rows, but the text runs down the columns.": lambda g: g.flatten(),
            "The order is right. Now flatten it into one dimension.": lambda grid: grid.T,
            "view cannot flatten a transposed tensor. Use reshape.": lambda grid: grid.T.view(-1),
        },
    ),
    "next_token_pairs": Compared(
        cases=[([5, 6, 7], 2, 1), ([5, 6, 7, 8], 1, 2), ([5, 6], 2, 1), (list(range(10)), 3, 2)],
        right=lambda ids, n, stride: _pairs(ids, n, range(0, len(ids) - n, stride)),
        advice="Windows start at 0, stride, 2 * stride... and each needs a token after it.",
        mistakes={
            "The last window has no token after it. Stop one start earlier.": (
                lambda ids, n, stride: _pairs(ids, n, range(0, len(ids) - n + 1, stride))
            ),
            "The last pair is missing: the text's last token can be a target.": (
                lambda ids, n, stride: _pairs(ids, n, range(0, len(ids) - n - 1, stride))
            ),
            "The target is one id, not a list.": lambda ids, n, stride: [
                (window, [last]) for window, last in _pairs(ids, n, range(0, len(ids) - n, stride))
            ],
            "Each window should start `stride` tokens after the one before.": (
                lambda ids, n, stride: _pairs(ids, n, range(len(ids) - n))
            ),
            "The target is inside the window, so a model could copy it. Take the next token.": (
                lambda ids, n, stride: _pairs(ids, n, range(0, len(ids) - n, stride), ahead=-1)
            ),
        },
    ),
    "mean_loss": Compared(
        cases=[
            ([tensor([[1.0, 3.0]])], [tensor([[T, T]])]),
            ([tensor([[2.0, 8.0]])], [tensor([[T, F]])]),
            ([tensor([[1.0, 1.0]]), tensor([[4.0]])], [tensor([[T, T]]), tensor([[T]])]),
            (
                [tensor([[0.0], [3.0]]), tensor([[6.0], [9.0]])],
                [tensor([[T], [T]]), tensor([[T], [F]])],
            ),
        ],
        right=lambda losses, masks: torch.cat([x[m] for x, m in zip(losses, masks)]).mean(),
        advice="Add up the losses where the mask is True, and divide by how many those are.",
        mistakes={
            "That is a mean of means, in which a short window weighs as much as a full one.": (
                lambda losses, masks: torch.stack(
                    [x[m].mean() for x, m in zip(losses, masks)]
                ).mean()
            ),
            "The losses at padding were counted. Use the masks.": (
                lambda losses, masks: torch.cat([x.flatten() for x in losses]).mean()
            ),
            "The sum is right, but you divided by all places. Divide by the real ones.": (
                lambda losses, masks: torch.cat(
                    [(x * m).flatten() for x, m in zip(losses, masks)]
                ).mean()
            ),
        },
    ),
    "RandomBatches": Judged(cases=[(4, 2), (5, 2), (1, 3), (103, 10)], judge=_judge_random_batches),
    "share_following": Compared(
        cases=[
            ([[0, 2], [1, 3]],),
            ([[0, 1], [2, 3]],),
            ([[0, 2], [3, 1]],),
            ([[0, 4], [1, 9], [2, 7]],),
            ([[0, 3], [1, 4], [2]],),
            ([[0, 3], [1, 4], [9]],),
        ],
        right=lambda batches: sum(_steps(batches)) / len(_steps(batches)),
        advice="Count the steps of +1 down the columns, and divide by the indices after batch 0.",
        mistakes={
            "The first batch has nothing to follow, so leave it out of the total.": (
                lambda batches: sum(_steps(batches)) / len(list(chain(*batches)))
            ),
            "The index must follow on in the same slot: each slot has its own state.": (
                lambda batches: (
                    sum(i - 1 in before for before, after in pairwise(batches) for i in after)
                    / len(_steps(batches))
                )
            ),
            "That is a mean of means, in which a short batch weighs as much as a full one.": (
                lambda batches: fmean(fmean(_steps(list(pair))) for pair in pairwise(batches))
            ),
            "Count slots, not whole batches.": lambda batches: (
                sum(all(_steps(list(pair))) for pair in pairwise(batches)) / (len(batches) - 1)
            ),
        },
    ),
    "cut_by_budget": Compared(
        cases=[
            ([3], 8),
            ([4, 4], 8),
            ([1, 1, 6], 8),
            ([6, 1], 8),
            ([6, 1, 1], 8),
            ([20, 3], 8),
            ([2, 2, 3, 3, 9, 1], 9),
        ],
        right=_by_area,
        advice="Count the new row in both the rows and the longest, and start each batch afresh.",
        mistakes={
            "The last batch is missing. It is still open when the loop ends.": (
                lambda lengths, budget: _by_area(lengths, budget)[:-1]
            ),
            "A batch may meet the budget exactly.": (
                lambda lengths, budget: _by_area(lengths, budget - 1)
            ),
            "You added up the lengths, but padding takes memory too: rows times longest.": (
                lambda lengths, budget: _cut(lengths, lambda batch: sum(batch) > budget)
            ),
            "The newest row is not always the longest.": (
                lambda lengths, budget: _cut(lengths, lambda batch: len(batch) * batch[-1] > budget)
            ),
            "A row over the budget closed a batch that was still empty.": (
                lambda lengths, budget: _by_area(lengths, budget, allow_empty=True)
            ),
            "Give the lengths themselves, not their indices.": lambda lengths, budget: [
                list(range(len(batch))) for batch in _by_area(lengths, budget)
            ],
        },
    ),
    "left_mask": Compared(
        cases=[(tensor([1, 2]),), (tensor([3, 0, 2]),), (tensor([2]),)],
        right=_left_mask,
        advice="In a row of length n, the last n of the `longest` places are True.",
        mistakes={
            "The real tokens are on the left. Here the padding comes first.": (
                lambda lengths: _left_mask(lengths).flip(1)
            ),
            "It is inverted: True marks a real token.": lambda lengths: ~_left_mask(lengths),
            "Give booleans. As an index, 0 and 1 would pick rows.": (
                lambda lengths: _left_mask(lengths).long()
            ),
            "Each row has one True too few. Try >= for >.": (
                lambda lengths: length_mask(lengths - 1, int(lengths.max())).flip(1)
            ),
        },
    ),
    "masked_max": Compared(
        cases=[
            (tensor([[1.0, 2.0], [3.0, 9.0]]), tensor([2, 1])),
            (tensor([[-1.0, -2.0], [-3.0, 9.0]]), tensor([2, 1])),
            (tensor([[4.0, 6.0, 7.0], [-5e8, -8e8, 0.0]]), tensor([2, 2])),
        ],
        right=lambda x, lengths: hide_padding(x, lengths).amax(1),
        advice="Make a mask as wide as `values`, put -inf at the padding, and take the maxima.",
        mistakes={
            "A value in the padding won. Use the lengths.": lambda x, lengths: x.amax(1),
            "Zero beats every negative value. Fill the padding with -inf.": (
                lambda x, lengths: hide_padding(x, lengths, fill=0).amax(1)
            ),
            "max(dim=1) gives the values and their indices. Take .values, or use amax.": (
                lambda x, lengths: hide_padding(x, lengths).max(1)
            ),
        },
    ),
}
