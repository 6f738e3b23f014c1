assert list(stacked.shape) == [2, 5, 3] and list(padded.mask.shape) == [2, 4, 3]
assert merged.argmax() == 3 and copied.max() < generated.max()
assert scores["a new name: plain"] == 0 and scores["a new name: pointer"] > 0.9
assert min(scores["known names: plain"], scores["known names: pointer"]) > 0.9
assert all(model.loss(next(iter(loader))) < 0.1 for model in models.values())
(said,), taken = greedy(models["pointer"], [[*source[:-1], "Zorro"]])
assert " ".join(said) == "the doctor Zorro calls the cook Miluka"
assert (taken[0].sum(dim=1) > 0.5).nonzero().flatten().tolist() == [2, 6]
