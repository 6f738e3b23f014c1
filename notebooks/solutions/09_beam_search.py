"""Solutions to lesson 09."""

import torch


def best_hypothesis(rows, penalty):
    scores = [sum(row) / len(row) ** penalty for row in rows]
    return scores.index(max(scores))


def follow_parents(tokens, cache, parents, new):
    return torch.cat([tokens[parents], new[:, None]], dim=1), cache[parents]


def share_of_wins(baseline, system, draws):
    wins = [sum(system[i] for i in draw) > sum(baseline[i] for i in draw) for draw in draws]
    return sum(wins) / len(wins)
