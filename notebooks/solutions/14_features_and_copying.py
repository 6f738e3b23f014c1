"""Solutions to lesson 14."""

import torch


def mean_of_tags(vectors, mask):
    real = mask[:, :, None]  # [time, tags, 1]
    return (vectors * real).sum(dim=1) / real.sum(dim=1).clamp(min=1)


def merge_step(generated, copied, source_map):
    with_room = torch.cat([generated, torch.zeros_like(copied)], dim=1)
    return with_room.scatter_add(1, source_map, copied)
