"""The exercises of lessons 14 and 15."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, tensor

from course_lib.classroom.exercises.grading import Compared, Exercise

T, N = True, False


def _real_sum(vectors: Tensor, mask: Tensor) -> Tensor:
    return (vectors * mask[:, :, None]).sum(dim=1)


def _with_room(generated: Tensor, copied: Tensor) -> Tensor:
    return F.pad(generated, (0, copied.shape[1]))


def _inside(sizes: Tensor) -> Tensor:
    return torch.arange(int(sizes.max())) < sizes[:, None]


def _real_share(shapes: list[tuple[int, ...]], largest: int) -> float:
    return sum(map(math.prod, shapes)) / (len(shapes) * largest)


def _box(shapes: list[tuple[int, ...]]) -> int:
    return math.prod(map(max, zip(*shapes)))


def _sums(nodes: Tensor, owners: Tensor) -> Tensor:
    return F.one_hot(owners).T.float() @ nodes


EXERCISES: dict[str, Exercise] = {
    "mean_of_tags": Compared(
        cases=[
            (tensor([[[2.0], [4.0], [9.0]]]), tensor([[T, T, N]])),
            (tensor([[[2.0], [4.0]], [[5.0], [5.0]]]), tensor([[T, N], [N, N]])),
            (torch.arange(12.0).view(3, 2, 2), tensor([[T, T], [T, N], [T, T]])),
        ],
        right=lambda v, mask: _real_sum(v, mask) / mask.sum(dim=1, keepdim=True).clamp(min=1),
        advice="Add up each word's real tags, and divide by their number, or by 1 if it has none. "
        "Mind the shapes: the mask needs an axis for the width, and so do the counts.",
        mistakes={
            "The padding's vectors were counted. Use the mask.": lambda v, mask: v.mean(dim=1),
            "The sum is right. Divide by the number of real tags, and not of all places.": (
                lambda v, mask: _real_sum(v, mask) / mask.shape[1]
            ),
            "A word with no tags gives 0 / 0, which is NaN. Divide it by 1 instead.": (
                lambda v, mask: _real_sum(v, mask) / mask.sum(dim=1, keepdim=True)
            ),
        },
    ),
    "merge_step": Compared(
        cases=[
            (tensor([[0.25, 0.25]]), tensor([[0.5]]), tensor([[2]])),
            (tensor([[0.25, 0.25]]), tensor([[0.5]]), tensor([[1]])),
            (tensor([[0.1, 0.2]]), tensor([[0.3, 0.4]]), tensor([[2, 2]])),
            (tensor([[0.1], [0.5]]), tensor([[0.2, 0.7], [0.4, 0.1]]), tensor([[1, 2], [1, 0]])),
        ],
        right=lambda g, c, places: _with_room(g, c).scatter_add(1, places, c),
        advice="Give each row a zero for each source position, and then add along dimension 1.",
        mistakes={
            "The copy scores were only put at the end. Each must go to its id in the source map.": (
                lambda g, c, places: torch.cat([g, c], dim=1)
            ),
            "A copy score replaced what was there. Add it.": (
                lambda g, c, places: _with_room(g, c).scatter(1, places, c)
            ),
            "A word that stands twice in the source counted once: += on an index does that.": (
                lambda g, c, places: _with_room(g, c).scatter(
                    1, places, c + _with_room(g, c).gather(1, places)
                )
            ),
        },
    ),
    "image_mask": Compared(
        cases=[
            (tensor([[1, 2]]),),
            (tensor([[1, 1], [2, 2]]),),
            (tensor([[1, 3], [2, 1], [2, 2]]),),
        ],
        right=lambda sizes: _inside(sizes[:, 0])[:, :, None] & _inside(sizes[:, 1])[:, None],
        advice="Give booleans: True where a row is within the height, and a column the width. "
        "To combine the rows' mask with the columns', give each the axis that it lacks.",
        mistakes={
            "Height and width have changed places.": (
                lambda sizes: _inside(sizes[:, 1])[:, :, None] & _inside(sizes[:, 0])[:, None]
            ),
            "Rows and columns count from 0, so compare with < and not with <=.": (
                lambda sizes: (
                    _inside(sizes[:, 0] + 1)[:, :-1, None] & _inside(sizes[:, 1] + 1)[:, None, :-1]
                )
            ),
            "A pixel is real only if both its row and its column are.": (
                lambda sizes: _inside(sizes[:, 0])[:, :, None] | _inside(sizes[:, 1])[:, None]
            ),
        },
    ),
    "box_padding": Compared(
        cases=[([(1,), (3,)],), ([(1, 4), (4, 1)],), ([(2, 3, 1), (1, 1, 5), (2, 2, 2)],)],
        right=lambda shapes: 1 - _real_share(shapes, _box(shapes)),
        advice="The box has the largest size in each dimension, once for each example.",
        mistakes={
            "That is the share that is real.": lambda shapes: _real_share(shapes, _box(shapes)),
            "The box can be larger than the largest example. Take each dimension's largest.": (
                lambda shapes: 1 - _real_share(shapes, max(map(math.prod, shapes)))
            ),
        },
    ),
    "graph_means": Compared(
        cases=[
            (tensor([[1.0], [3.0], [8.0]]), tensor([0, 0, 1])),
            (torch.arange(12.0).view(6, 2), tensor([0, 1, 1, 1, 2, 2])),
        ],
        right=lambda nodes, owners: _sums(nodes, owners) / owners.bincount()[:, None],
        advice="Give a row for each graph, as wide as a node's vector. To divide the rows, "
        "the counts must be [graphs, 1].",
        mistakes={
            "Those are sums. Divide each by its graph's number of nodes.": _sums,
            "The zeros that you started from were counted as one more node.": (
                lambda nodes, owners: _sums(nodes, owners) / (owners.bincount()[:, None] + 1)
            ),
            "Divide by each graph's own number of nodes, and not by all of them.": (
                lambda nodes, owners: _sums(nodes, owners) / len(nodes)
            ),
        },
    ),
}
