"""For each exercise, a nudge and then a plan. They open one at a time."""

HINTS = {
    "add_markers": (
        "Compare what it gave with what it should give. What is missing at the end?",
        "Inside the brackets, put a 3 after `*ids`.",
    ),
    "to_ids": (
        "You need one lookup for each token, and a lookup that doesn't fail.",
        "`stoi.get(token, 0)` gives the id, or 0. Put it in a list comprehension.",
    ),
    "count_padding": (
        "How wide is the padded batch?",
        "Find the greatest `len(row)`. Each row gets that, minus its own length.",
    ),
    "words_needed": (
        "Which words would you take first, to need as few as possible?",
        "Go through the counts from the largest down, with a running total. Stop once the total "
        "divided by the sum of all counts is at least `share`.",
    ),
    "sentence_unk_rate": (
        "First answer yes or no for a single sentence.",
        "`any(word not in known for word in sentence)` is that answer, and `sum` counts the Trues.",
    ),
    "unseen_words": (
        "Make a set of the training words, and a `Counter` of the new words that are not in it.",
        "Sort with a key of two parts, as the lesson did for `kept`.",
    ),
    "unbatchify": (
        "batchify did `view` and then `.T`. Undo them, the last one first.",
        "`grid.T` has the text along its rows. `reshape(-1)` then joins the rows.",
    ),
    "next_token_pairs": (
        "For a window that starts at `start`, where in `ids` is its target?",
        "At `start + length`, which must be below `len(ids)`. So the starts are "
        "`range(0, len(ids) - length, stride)`.",
    ),
    "mean_loss": (
        "`loss[mask]` picks out the real places of one window.",
        "Keep two totals over all the windows, of losses and of real places. Divide at the end.",
    ),
    "RandomBatches": (
        "What must happen anew in each epoch? That belongs in `__iter__`.",
        "Make `list(range(self.size))`, shuffle it, and `yield` one slice after another. "
        "For `__len__`, divide and round up.",
    ),
    "share_following": (
        "`zip(batches, batches[1:])` pairs each batch with the next.",
        "A second `zip`, of those two batches, pairs slot with slot and stops at the shorter. "
        "Collect all the answers to `new == old + 1` in one list, and take its mean.",
    ),
    "cut_by_budget": (
        "For each length, ask what the last batch would take up if this length joined it.",
        "That is `(len(batch) + 1) * max(*batch, length)`. If it is over the budget, or there "
        "is no batch yet, append `[length]` as a new batch.",
    ),
    "left_mask": (
        "A row of length n begins with `longest - n` places of padding.",
        "Compare `torch.arange(longest)` with that number, given a second dimension by "
        "`[:, None]`. Or make the usual mask and `flip` it.",
    ),
    "masked_max": (
        "What number could stand at the padding and never win?",
        "Make the mask from `torch.arange(values.shape[1])`, fill `~mask` with `-torch.inf`, "
        "and take `amax(dim=1)`.",
    ),
    "nearest_row": (
        "Once every row has length 1, one matrix product gives all the cosines.",
        "`F.normalize(table, dim=1)` scales the rows. Set the row's own cosine to `-torch.inf` "
        "before `argmax`.",
    ),
    "fill_table": (
        "Work out the mean first, from the tokens of `itos` that are in `vectors`.",
        "Then choose one of three rows for each token, and join them with `torch.stack`.",
    ),
    "attention_weights": (
        "It is the lesson's masked softmax, with a mask that you make as in lesson 04.",
        "`torch.arange(scores.shape[1]) < lengths[:, None]` is the mask. Fill `~mask` with "
        "`-torch.inf`, and take the softmax along `dim=1`.",
    ),
    "real_labels": (
        "Which column is never a label? And which places are not real?",
        "Make a mask for all of `ids`. Take `[:, 1:]` of both, and index the ids by the mask.",
    ),
    "replace_unknown": (
        "Row t of `attention` says where the decoder looked when it wrote `tokens[t]`.",
        "`attention.argmax(dim=1)` gives a source position for each token. `zip` it with them.",
    ),
    "count_pairs": (
        "A word of n pieces has n - 1 pairs. How often does each of them occur in the corpus?",
        "Loop over `words.items()`, and over `zip(pieces, pieces[1:])`. Add the word's count.",
    ),
    "apply_merges": (
        "A merge learned later may need a piece that an earlier one made. So order matters.",
        "Start from `tuple(word)`. For each pair in turn, walk along the pieces and join it "
        "wherever it stands, as the lesson's `merge` does.",
    ),
    "join_pieces": (
        "The pieces already say where the spaces were. You need add none of your own.",
        "Join with `''`, replace each `▁` by a space, and drop one space from the front with "
        "`removeprefix`.",
    ),
    "allowed_keys": (
        "Make two masks, one for the future and one for the padding. A key must pass both.",
        "With `places = torch.arange(time)`, `places[:, None] >= places` is `[queries, keys]` and "
        "`places < lengths[:, None]` is `[batch, keys]`. Give the second a middle dimension.",
    ),
    "join_heads": (
        "Undo `split_heads` step by step, last step first.",
        "`transpose(1, 2)` puts time before the heads again. Then `flatten(2)`.",
    ),
    "best_hypothesis": (
        "Work out one score for each hypothesis, and return the place of the highest.",
        "The score is `sum(row) / len(row) ** penalty`. Try `max(range(n), key=...)`.",
    ),
    "follow_parents": (
        "New row i goes on from old row `parents[i]`. What must it inherit?",
        "`tokens[parents]` and `cache[parents]` pick the rows. Then join `new[:, None]` to the "
        "tokens with `torch.cat`.",
    ),
    "share_of_wins": (
        "Both systems must be scored on the very same sentences: that is what paired means.",
        "For each draw, compare `sum(system[i] for i in draw)` with the same sum for the "
        "baseline. Count the draws where it is greater, and divide.",
    ),
    "cut_into_lines": (
        "Split at `'\\n'` alone. Then see what is left of a CRLF, and of the last line end.",
        "Take the `'\\r'` off each line with `removesuffix`. If the last part of the split is "
        "empty, it is no line.",
    ),
    "drop_empty_pairs": (
        "Decide once for each pair, and not once for each side.",
        "Go through `zip(sources, targets)`, and keep the pairs where both `strip()`s leave "
        "something. Then take the kept pairs apart again.",
    ),
    "leaked_rows": (
        "Bring each text to one standard form first, and compare those.",
        "`' '.join(text.lower().split())` is such a form. Put the training texts' forms in a set.",
    ),
    "lines_from_buffers": (
        "A buffer may end in the middle of a line. Keep that rest, and put it before the next.",
        "`*whole, rest = (rest + buffer).split('\\n')`. After the last buffer, a rest that is not "
        "empty is a line too.",
    ),
    "locate": (
        "Walk along the shards. What is left of `row` once you have passed one?",
        "While `row` is at least this shard's size, subtract that size and move on.",
    ),
    "overall_loss": (
        "A mean times its count is a sum, and sums can be added.",
        "Add up `mean * count` over the ranks, and divide by the total count.",
    ),
    "first_fit": (
        "Keep a list of rows. For each size, look for a row with room, and else open a new one.",
        "Go through `sorted(sizes, reverse=True)`. A row has room if `sum(row) + size <= length`.",
    ),
    "restart_positions": (
        "Walk along the row with a counter. When does it go back to 0?",
        "A token's position is the last one plus 1 if its document is the last token's, else 0.",
    ),
    "real_targets": (
        "Place i's target is the token at place i + 1. When may that one count?",
        "Compare `documents[:-1]` with `documents[1:]`, and rule out the padding's -1.",
    ),
    "fixed_row": (
        "How many places are left for words, once both markers have theirs?",
        "Take `ids[: fix_length - 2]`, put the markers round it, and add `[1]` as often as "
        "places are left.",
    ),
    "move_rows": (
        "For each new token, find its old id. A tensor can be indexed by a list of ids.",
        "Make a dict from the old tokens to their ids, and look up with `.get(token, the id of "
        "<unk>)`.",
    ),
    "rescue_itos": (
        "First decide which tokens are real, and then put them in order.",
        "A token is real if it is `<unk>`, or has another id than `<unk>`. Sort with "
        "`key=stoi.get`.",
    ),
    "mean_of_tags": (
        "Zero the padding, add up over the tags, and divide. `mask[:, :, None]` fits `vectors`.",
        "Divide by `mask.sum(dim=1, keepdim=True)`, after `clamp(min=1)` has made that safe.",
    ),
    "merge_step": (
        "It is the lesson's line, with one more dimension in front.",
        "Join `generated` and `torch.zeros_like(copied)` along dimension 1, and `scatter_add` "
        "along it too.",
    ),
    "image_mask": (
        "`torch.arange(tallest) < heights[:, None]` is the rows' mask, `[batch, tallest]`.",
        "Make the columns' mask likewise. Then `rows[:, :, None] & columns[:, None, :]`.",
    ),
    "box_padding": (
        "Count the real places and the box's places. `math.prod` multiplies a shape out.",
        "`zip(*shapes)` gives the sizes of each dimension in turn. Multiply their maxima, and "
        "`len(shapes)`.",
    ),
    "graph_means": (
        "`nodes[owners == 0]` is the first graph. Or add all up at once, as `pass_messages` does.",
        "`index_add` the nodes into zeros of `[graphs, width]`, and divide by "
        "`torch.bincount(owners)[:, None]`.",
    ),
}
