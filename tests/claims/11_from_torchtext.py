right, wrong = scores.values()
assert round(right * len(validation["text"])) == record["right"] and right > 0.9 > 0.5 > wrong
assert len(rebuilt) == len(words) == 302 and rebuilt.itos[4:] == words.itos[2:-2]
old_padding, new_padding = (cl.audit(plan, lengths).padding for plan in plans.values())
assert 0.45 < old_padding < 0.6 and new_padding < 0.1
assert record["len(stoi)"] > 2 * len(words) and len(stoi) == len(words) + 1
try:
    torch.load(old / "fields.pt", weights_only=True)
except pickle.UnpicklingError:
    pass
else:
    raise AssertionError("weights_only opened the fields")
