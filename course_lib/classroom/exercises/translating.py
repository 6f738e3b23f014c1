"""The exercises of lessons 07 to 09."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor, arange, tensor

from course_lib.classroom.exercises.batching import length_mask
from course_lib.classroom.exercises.grading import Compared, Exercise

Pieces = tuple[str, ...]


def _pairs(pieces: Sequence[str]) -> list[Pieces]:
    return list(zip(pieces, pieces[1:]))


def _count(words: dict[Pieces, int], pairs: Callable[[Pieces], Iterable[Pieces]]) -> Counter:
    return Counter(pair for word, count in words.items() for pair in list(pairs(word)) * count)


def _merge(word: str, merges: Iterable[Pieces], once: bool = False) -> list[str]:
    pieces = list(word)
    for pair in merges:
        for i in range(len(pieces)):
            if tuple(pieces[i : i + 2]) == pair:
                pieces[i : i + 2] = ["".join(pair)]
                if once:
                    break
    return pieces


def _left_to_right(word: str, merges: list[Pieces]) -> list[str]:
    pieces: list[str] = []
    for letter in word:
        joins = pieces and (pieces[-1], letter) in merges
        pieces.append(pieces.pop() + letter if joins else letter)
    return pieces


def _past(time: int, diagonal: int = 0) -> Tensor:
    return torch.ones(time, time, dtype=torch.bool).tril(diagonal)


def _keys(lengths: Tensor, time: int) -> Tensor:
    return length_mask(lengths, time)[:, None, :]


def _best(rows: list[list[float]], score: Callable[[list[float]], float]) -> int:
    return max(range(len(rows)), key=lambda i: score(rows[i]))


def _grow(tokens: Tensor, new: Tensor) -> Tensor:
    return torch.cat([tokens, new[:, None]], dim=1)


def _gains(baseline: list[int], system: list[int], draws: Iterable[Iterable[int]]) -> Tensor:
    return tensor([sum(system[i] - baseline[i] for i in draw) for draw in draws])


def _wins_without_repeats(baseline: list[int], system: list[int], draws: list[list[int]]) -> Tensor:
    return (_gains(baseline, system, map(set, draws)) > 0).float().mean()


EXERCISES: dict[str, Exercise] = {
    "count_pairs": Compared(
        cases=[
            ({("a", "b"): 1},),
            ({("a", "b", "c"): 2},),
            ({("a", "b"): 3, ("c", "a", "b"): 2, ("d",): 5},),
            ({("an", "a", "an", "a"): 2},),
        ],
        right=lambda words: _count(words, _pairs),
        advice="For each word, add its count to each pair of neighbours, kept as a tuple.",
        mistakes={
            "You added 1 for a pair. Add its word's count.": (
                lambda words: _count(dict.fromkeys(words, 1), _pairs)
            ),
            "Pairs overlap: a b c holds both a b and b c. Move on by one piece, not two.": (
                lambda words: _count(words, lambda word: _pairs(word)[::2])
            ),
            "A pair can occur twice in one word, and then counts twice.": (
                lambda words: _count(words, lambda word: set(_pairs(word)))
            ),
            "A later count replaced an earlier one. Add to it.": (
                lambda words: {pair: n for word, n in words.items() for pair in _pairs(word)}
            ),
        },
    ),
    "apply_merges": Compared(
        cases=[
            ("ab", [("a", "b")]),
            ("abab", [("a", "b")]),
            ("abc", [("b", "c"), ("a", "b")]),
            ("abc", [("a", "b"), ("ab", "c")]),
            ("aaa", [("a", "a")]),
            ("xy", []),
        ],
        right=_merge,
        advice="Start from single characters, and apply each merge in turn to the whole word.",
        mistakes={
            "A merge joins its pair wherever it stands, not only the first time.": (
                lambda word, merges: _merge(word, merges, once=True)
            ),
            "The order of the merges decides, not the place in the word.": _left_to_right,
            "The merges ran backwards. The first that was learned goes first.": (
                lambda word, merges: _merge(word, merges[::-1])
            ),
            "Add no ▁: cut the word just as it is given.": (
                lambda word, merges: _merge("▁" + word, merges)
            ),
            "Only the last merge shows. Hand each merge's result on to the next.": (
                lambda word, merges: _merge(word, merges[-1:])
            ),
        },
    ),
    "join_pieces": Compared(
        cases=[(["▁owl"],), (["▁owl", "s"],), (["▁an", "▁owl", "."],), (["▁", "▁a", "▁"],), ([],)],
        right=lambda pieces: "".join(pieces).replace("▁", " ").removeprefix(" "),
        advice="Join the pieces, turn each ▁ (copy it from here) into a space, and drop the first.",
        mistakes={
            "The first ▁ was added by the tokenizer. It is not part of the text.": (
                lambda pieces: "".join(pieces).replace("▁", " ")
            ),
            "You put a space between pieces. Only ▁ stands for a space.": (
                lambda pieces: " ".join(piece.replace("▁", "") for piece in pieces)
            ),
            "strip() also takes spaces that the text really had. Remove only the first.": (
                lambda pieces: "".join(pieces).replace("▁", " ").strip()
            ),
            "lstrip() also takes spaces that the text really had. Remove only the first.": (
                lambda pieces: "".join(pieces).replace("▁", " ").lstrip()
            ),
        },
    ),
    "allowed_keys": Compared(
        cases=[(tensor([2]), 2), (tensor([1]), 2), (tensor([3, 1]), 3), (tensor([2, 3, 1]), 3)],
        right=lambda lengths, time: _past(time) & _keys(lengths, time),
        advice="Give booleans [batch, queries, keys]: True where key <= query and key < length.",
        mistakes={
            "The padding can be seen. Use the lengths too.": (
                lambda lengths, time: _past(time).expand(len(lengths), -1, -1)
            ),
            "The triangle is the wrong way round: each query sees its future.": (
                lambda lengths, time: _past(time).T & _keys(lengths, time)
            ),
            "A query may see its own place: that token is its input, not its label.": (
                lambda lengths, time: _past(time, -1) & _keys(lengths, time)
            ),
            "The lengths masked queries. They should mask keys, the last dimension.": (
                lambda lengths, time: _past(time) & _keys(lengths, time).mT
            ),
            "It is inverted. Here True means that the key may be seen.": (
                lambda lengths, time: ~(_past(time) & _keys(lengths, time))
            ),
        },
    ),
    "join_heads": Compared(
        cases=[(arange(4).view(1, 2, 1, 2),), (arange(8).view(1, 2, 2, 2),)]
        + [(arange(12).view(2, 3, 2, 1),)],
        right=lambda x: x.transpose(1, 2).flatten(2),
        advice="The result is [batch, time, width]: at each time, head 0's numbers, then head 1's.",
        mistakes={
            "The shape is right, but reshape alone mixes up the positions. Transpose first.": (
                lambda x: x.reshape(len(x), x.shape[2], -1)
            ),
            "After a transpose, view() cannot join dimensions. Use reshape() or flatten().": (
                lambda x: x.transpose(1, 2).view(len(x), x.shape[2], -1)
            ),
            "The heads' numbers are interleaved. Each head's should stay together.": (
                lambda x: x.permute(0, 2, 3, 1).flatten(2)
            ),
        },
    ),
    "best_hypothesis": Compared(
        cases=[
            ([[-2.0], [-1.0]], 0),
            ([[-1.0], [-0.7, -0.7]], 1),
            ([[-1.0], [-0.7, -0.7]], 0),
            ([[-1.0], [-0.8, -0.8], [-3.0]], 0.5),
            ([[-1.0], [-0.4, -0.4, -0.4, -0.4]], 0.5),
        ],
        right=lambda rows, penalty: _best(rows, lambda row: sum(row) / len(row) ** penalty),
        advice="Return the place of the row with the highest sum(row) / len(row) ** penalty.",
        mistakes={
            "The penalty was not used, so the short ones always win.": (
                lambda rows, penalty: _best(rows, sum)
            ),
            "That is the mean, which is right only for a penalty of 1.": (
                lambda rows, penalty: _best(rows, lambda row: sum(row) / len(row))
            ),
            "You took the lowest. Log-probabilities are negative, and nearer to 0 is better.": (
                lambda rows, penalty: _best(rows, lambda row: -sum(row) / len(row) ** penalty)
            ),
        },
    ),
    "follow_parents": Compared(
        cases=[
            (tensor([[2, 4], [2, 5]]), tensor([[0.5], [1.5]]), tensor([1, 0]), tensor([8, 9])),
            (tensor([[2, 4], [2, 5]]), tensor([[0.5], [1.5]]), tensor([1, 1]), tensor([8, 9])),
            (tensor([[2]]), tensor([[0.5, 2.0]]), tensor([0, 0, 0]), tensor([7, 8, 9])),
        ],
        right=lambda tokens, cache, parents, new: (_grow(tokens[parents], new), cache[parents]),
        advice="Pick the parents' rows of both, add the new tokens as a column, and return both.",
        mistakes={
            "The cache stayed as it was, so rows now remember another hypothesis's past.": (
                lambda tokens, cache, parents, new: (_grow(tokens[parents], new), cache)
            ),
            "`new` is already in the new order. Pick the rows first, and add it afterwards.": (
                lambda tokens, cache, parents, new: (_grow(tokens, new)[parents], cache[parents])
            ),
            "The new tokens are missing. Add them as a last column.": (
                lambda tokens, cache, parents, new: (tokens[parents], cache[parents])
            ),
        },
    ),
    "share_of_wins": Compared(
        cases=[
            ([1, 5], [2, 3], [[0, 0], [1, 1]]),
            ([1, 5], [1, 6], [[0, 0], [0, 1]]),
            ([1, 5, 2], [3, 2, 2], [[0, 0, 1], [0, 1, 2], [0, 2, 2], [1, 1, 1]]),
        ],
        right=lambda *given: (_gains(*given) > 0).float().mean(),
        advice="Add up each system's marks at a draw's indices. Count the wins, and divide.",
        mistakes={
            "A tie is no win.": lambda *given: (_gains(*given) >= 0).float().mean(),
            "That is the count. Divide it by the number of draws.": (
                lambda *given: (_gains(*given) > 0).sum()
            ),
            "A sentence that is drawn twice counts twice.": _wins_without_repeats,
        },
    ),
}
