"""Solutions to lesson 08."""

import torch


def allowed_keys(lengths, time):
    places = torch.arange(time)
    causal = places[:, None] >= places  # [queries, keys]
    real = places < lengths[:, None]  # [batch, keys]
    return causal & real[:, None, :]


def join_heads(x):
    return x.transpose(1, 2).flatten(2)  # [batch, time, heads, share], then [batch, time, width]
