import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl


@given(st.lists(st.lists(st.integers(0, 9), max_size=6), max_size=6), st.booleans())
def test_pad_agrees_with_a_plain_loop(rows, time_first):
    padded = cl.pad(rows, pad_id=7, time_first=time_first)
    ids, mask = (t.T if time_first else t for t in (padded.ids, padded.mask))
    width = max(map(len, rows), default=0)
    assert ids.tolist() == [row + [7] * (width - len(row)) for row in rows]
    assert mask.tolist() == [[i < len(row) for i in range(width)] for row in rows]
    assert padded.lengths.tolist() == list(map(len, rows))
    assert padded.ids.dtype == torch.int64 and padded.ids.is_contiguous()


def test_a_literal_pad_token_is_not_masked():
    vocab = cl.Vocab.build([["a"]])
    padded = cl.pad([vocab.encode(["a", "<pad>"]), vocab.encode(["a"])], vocab.pad_id)
    assert padded.ids.tolist() == [[4, 1], [4, 1]]
    assert padded.mask.tolist() == [[True, True], [True, False]]


def test_tensors_arrays_and_trailing_dimensions():
    assert cl.pad([torch.tensor([5]), np.array([6, 7], np.uint8)], -100).ids.tolist() == [
        [5, -100],
        [6, 7],
    ]
    frames = cl.pad([np.ones((2, 3)), [], np.ones((1, 3))], 0)
    assert frames.ids.dtype == torch.float32
    assert frames.ids.sum(dim=2).tolist() == [[3, 3], [0, 0], [3, 0]]


def test_collate_handles_each_kind_of_column():
    examples = [
        {"de": [4], "tags": [0], "label": 1, "score": 0.5, "id": "007"},
        {"de": [5, 6], "tags": [2, 2], "label": 0, "score": 2, "id": "NA"},
    ]
    batch = cl.collate(examples, pad_id={"de": 1, "tags": -100})
    assert batch["de"].ids.tolist() == [[4, 1], [5, 6]]
    assert batch["tags"].ids.tolist() == [[0, -100], [2, 2]]
    assert batch["label"].dtype == torch.int64 and batch["score"].tolist() == [0.5, 2.0]
    assert batch["id"] == ["007", "NA"] and batch.index is None and len(batch) == 2
    assert repr(batch) == "Batch(de: [2, 2], tags: [2, 2], label: [2], score: [2], id: [2])"


def test_a_batch_with_every_line_filtered_out():
    assert len(cl.collate([]).to("cpu")) == 0
    assert cl.pad([]).ids.shape == (0, 0)


def test_lengths_and_index_stay_on_the_cpu():
    (batch,) = cl.bucket_loader({"de": [[4], [5, 6]], "y": [0, 1], "id": ["a", "b"]}, batch_size=2)
    moved = batch.to("meta")
    assert moved["de"].ids.is_meta and moved["de"].mask.is_meta and moved["y"].is_meta
    assert moved["de"].lengths.is_cpu and moved.index.is_cpu and moved["id"] == batch["id"]


def test_the_dataloaders_pinning_reaches_every_tensor(monkeypatch):
    from torch.utils.data._utils.pin_memory import pin_memory

    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor.to("meta"))
    (batch,) = cl.bucket_loader({"de": [[4]], "y": [0]}, batch_size=2)
    pinned = pin_memory(batch)
    assert pinned["de"].ids.is_meta and pinned["de"].mask.is_meta and pinned["y"].is_meta
    assert pinned.index.tolist() == [0]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: cl.pad([["a", "dog"]]), "vocab.encode"),
        (lambda: cl.pad([4, 5]), "Row 0"),
        (lambda: cl.pad([[4]], pad_id=None), "padding token"),
        (lambda: cl.collate([([4], 1)]), "are dicts"),
        (lambda: cl.collate([{"a": 1}, {"a": 1, "b": 2}]), "keys"),
        (lambda: cl.collate([{"y": 1}, {"y": None}]), "'y'.*row 1"),
        (lambda: cl.collate([{"de": [4]}], pad_id={"en": 1}), "no entry"),
        (lambda: cl.collate([{"de": [4]}])["en"], "only"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError, KeyError), match=message):
        call()
