import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import course_lib as cl
from course_lib.models import merge_copy_scores

WORDS, TAGS = cl.Vocab.build([["an", "owl"]]), cl.Vocab.build([["DET", "N"]])
VOCABS = {"word": WORDS, "tag": TAGS}
SENTENCES = st.lists(st.sampled_from(["an", "owl", "Ada", "Bo", "<pad>"]), max_size=5)


def test_each_column_has_its_own_ids_and_the_same_markers():
    columns = {"word": [["owl", "emu"]], "tag": [["DET", "N"]], "label": [7]}
    found = cl.encode_features(columns, VOCABS, bos=True, eos=True)
    assert found == {"word": [[2, 5, 0, 3]], "tag": [[2, 4, 5, 3]], "label": [7]}
    assert columns["word"] == [["owl", "emu"]]


def test_several_tags_a_word_stay_beside_their_word():
    columns = {"word": [["an", "owl"], []], "tag": [[["DET", "N"], []], []]}
    found = cl.encode_features(columns, VOCABS, eos=True)
    assert found["tag"] == [[[4, 5], [], [3]], [[3]]]
    (batch,) = cl.bucket_loader(found, batch_size=2, dims={"tag": 2})
    assert batch["tag"].lengths.equal(batch["word"].lengths) and batch["tag"].mask.sum() == 4


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ({"word": [[], ["an"]], "tag": [[], ["N", "N"]]}, ValueError, "Row 1.*'word': 1, 'tag': 2"),
        ({"word": [["an"]]}, ValueError, "no column 'tag'"),
        ({"word": ["an"], "tag": [["N", "N"]]}, TypeError, "string"),
        ({"word": [["an", "owl"]], "tag": [[["N"], "DET"]]}, TypeError, "Column 'tag', row 0"),
    ],
)
def test_columns_out_of_step_are_refused(columns, error, message):
    with pytest.raises(error, match=message):
        cl.encode_features(columns, VOCABS)


def test_an_unseen_tag_names_its_place():
    with pytest.raises(KeyError, match="Column 'tag', row 1: 'V'"):
        cl.encode_features({"tag": [["N"], ["V"]]}, {"tag": cl.Vocab(["N"])})


@given(SENTENCES, SENTENCES)
def test_a_target_word_survives_if_it_is_known_or_in_the_source(source, target):
    own = cl.SourceVocab(WORDS, source)
    assert own.decode(own.encode(source)) == source and len(WORDS) == 6
    wanted = [word if word in WORDS or word in source else "<unk>" for word in target]
    assert own.decode(own.encode(target, bos=True, eos=True)) == ["<bos>", *wanted, "<eos>"]
    assert len(own) == len({*WORDS, *source})


def test_a_source_vocabulary_refuses_what_is_not_its_own():
    own = cl.SourceVocab(WORDS, ["Ada"])
    assert own.decode(torch.tensor([2, 6, 3, 1]), strip=True) == ["Ada"]
    for number in (-1, 7):
        with pytest.raises(IndexError):
            own.decode([number])
    for source in ("Ada", [4, 0]):
        with pytest.raises(TypeError):
            cl.SourceVocab(WORDS, source)


@given(st.lists(SENTENCES, min_size=1, max_size=3))
def test_merging_equals_a_loop_and_ignores_padding(sources):
    rows = [cl.SourceVocab(WORDS, source).encode(source, eos=True) for source in sources]
    source_map, seeded = cl.pad(rows, pad_id=-5), torch.Generator().manual_seed(0)
    generated = torch.rand(len(rows), 2, len(WORDS), generator=seeded)
    copied = torch.rand(len(rows), 2, source_map.ids.shape[1], generator=seeded)
    wanted = torch.cat([generated, torch.zeros_like(copied)], dim=2)
    for row, ids in enumerate(rows):
        for place, number in enumerate(ids):
            wanted[row, :, number] += copied[row, :, place]
    merged = merge_copy_scores(generated, copied.requires_grad_(), source_map)
    assert torch.allclose(merged, wanted)
    merged.sum().backward()
    assert copied.grad[:, 0].equal(source_map.mask.float())


def test_merging_refuses_a_source_map_that_does_not_fit():
    generated, copied = torch.ones(1, 2, 6), torch.ones(1, 2, 3)
    with pytest.raises(ValueError, match="same markers"):
        merge_copy_scores(generated, copied, cl.pad([[6, 4]]))
    with pytest.raises(ValueError, match="batch-first"):
        merge_copy_scores(generated, copied, cl.pad([[6, 4, 3]], time_first=True))
