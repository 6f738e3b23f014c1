import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader

import course_lib as cl
from course_lib.pipeline.packing import best_fit


@given(st.lists(st.lists(st.integers(0, 9), max_size=14)), st.integers(1, 6))
def test_each_target_comes_once_and_never_from_another_document(documents, length):
    rows = cl.PackedRows(documents, length)
    found = [
        (document, position, given, target)
        for row in rows
        for given, target, real, position, document in zip(*(part.tolist() for part in row))
        if real
    ]
    wanted = [
        (number, place % length, *pair)
        for number, ids in enumerate(documents)
        for place, pair in enumerate(zip(ids, ids[1:]))
    ]
    assert sorted(found) == sorted(wanted)
    assert rows.split == sum(len(ids) - 1 > length for ids in documents)
    assert rows.dropped == sum(len(ids) < 2 for ids in documents)
    assert rows.padding == pytest.approx(1 - len(found) / (len(rows) * length) if found else 0)


@given(st.lists(st.integers(1, 10)))
def test_it_leaves_the_gaps_that_a_plain_best_fit_decreasing_does(sizes):
    gaps = []
    for size in sorted(sizes, reverse=True):
        if gap := min((gap for gap in gaps if gap >= size), default=0):
            gaps.remove(gap)
        gaps.append((gap or 10) - size)
    rows = best_fit(np.array(sizes, np.int64), 10)
    assert sorted(10 - np.bincount(rows, sizes)) == sorted(gaps)


def test_a_packed_batch_has_the_loss_and_gradients_of_its_documents_alone():
    torch.manual_seed(0)
    tokens, places = (torch.randn(10, 4, dtype=torch.double, requires_grad=True) for _ in "ab")

    def losses(inputs, targets, positions, **attention):
        x = (tokens[inputs] + places[positions])[:, None]
        logits = F.scaled_dot_product_attention(x, x, x, **attention)[:, 0] @ tokens.T
        return F.cross_entropy(logits.mT, targets, reduction="none")

    documents = [torch.randint(10, (size,)) for size in (5, 2, 7, 3, 4)]
    (batch,) = DataLoader(cl.PackedRows(documents, 9), batch_size=9)
    packed = losses(batch.inputs, batch.targets, batch.positions, attn_mask=batch.attention_mask())
    alone = sum(
        losses(d[None, :-1], d[None, 1:], torch.arange(len(d) - 1), is_causal=True).sum()
        for d in documents
    )
    assert not batch.mask.all() and torch.allclose(total := packed[batch.mask].sum(), alone)
    gradients = [torch.cat(torch.autograd.grad(loss, (tokens, places))) for loss in (total, alone)]
    assert torch.allclose(*gradients)


def test_shards_pack_as_lists_do(tmp_path):
    documents = [list(range(n)) for n in range(9)]
    cl.write_shards(tmp_path, {"text": documents}, shard_size=4)
    a, b = cl.PackedRows(cl.open_shards(tmp_path)["text"], 5), cl.PackedRows(documents, 5)
    assert [torch.stack(row).tolist() for row in a] == [torch.stack(row).tolist() for row in b]


@pytest.mark.parametrize("documents", [["an owl"], [[0.5]], [4, 5], [[[4, 5]]]])
def test_anything_but_ids_is_refused(documents):
    with pytest.raises(TypeError):
        cl.PackedRows(documents, 4)
