"""Solutions to lesson 15."""

import math

import torch


def image_mask(sizes):
    heights, widths = sizes[:, 0], sizes[:, 1]
    rows = torch.arange(heights.max()) < heights[:, None]  # [batch, tallest]
    columns = torch.arange(widths.max()) < widths[:, None]  # [batch, widest]
    return rows[:, :, None] & columns[:, None, :]


def box_padding(shapes):
    box = len(shapes) * math.prod(max(sizes) for sizes in zip(*shapes))
    return 1 - sum(math.prod(shape) for shape in shapes) / box


def graph_means(nodes, owners):
    sizes = torch.bincount(owners)  # [graphs]
    sums = torch.zeros(len(sizes), nodes.shape[1]).index_add(0, owners, nodes)
    return sums / sizes[:, None]
