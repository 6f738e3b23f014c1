"""Solutions to lesson 11."""


def fixed_row(ids, fix_length):
    row = [2, *ids[: fix_length - 2], 3]
    return row + [1] * (fix_length - len(row))


def move_rows(weights, old_itos, new_itos):
    old_ids = {token: number for number, token in enumerate(old_itos)}
    return weights[[old_ids.get(token, old_ids["<unk>"]) for token in new_itos]]


def rescue_itos(stoi):
    real = [token for token in stoi if token == "<unk>" or stoi[token] != stoi["<unk>"]]
    return sorted(real, key=stoi.get)
