"""Solutions to lesson 07."""

import collections


def count_pairs(words):
    pairs = collections.Counter()
    for pieces, count in words.items():
        for pair in zip(pieces, pieces[1:]):
            pairs[pair] += count
    return pairs


def apply_merges(word, merges):
    pieces = list(word)
    for pair in merges:  # in the order in which they were learned
        joined = []  # this loop is the lesson's merge(pieces, pair)
        for piece in pieces:
            if joined and (joined[-1], piece) == pair:
                joined[-1] += piece
            else:
                joined.append(piece)
        pieces = joined
    return pieces


def join_pieces(pieces):
    return "".join(pieces).replace("▁", " ").removeprefix(" ")
