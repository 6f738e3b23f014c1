import json
import pickle
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import course_lib as cl

TEXTS = ["An owl sleeps.", "Owls sleep by day, <unk> <pad>.", "Eine Eule schläft.", "a\0b ▁ c"]
TOKENIZER = cl.SubwordTokenizer.train(TEXTS, size=320)


def test_the_specials_are_those_of_every_vocab():
    vocab = TOKENIZER.vocab
    assert vocab.itos[:4] == cl.Vocab.build([]).itos and len(vocab) == 320
    assert (vocab.unk_id, vocab.pad_id, vocab.bos_id, vocab.eos_id) == (0, 1, 2, 3)


@given(st.text() | st.text("a \t\n\0▁▅"))
@example("  ½ ﬁ <pad><unk> <0x00> 猫🦉\ufeff ")
@example("▁")
def test_any_text_comes_back_and_is_never_a_special(text):
    ids = TOKENIZER.vocab.encode(TOKENIZER(text), bos=True, eos=True)
    assert all(i > 3 for i in ids[1:-1])
    assert TOKENIZER.detokenize(TOKENIZER.vocab.decode([*ids, 1])) == text


def test_training_saving_and_pickling_all_give_the_same_pieces(tmp_path):
    TOKENIZER.save(tmp_path / "subwords.json")
    for other in (
        cl.SubwordTokenizer.load(tmp_path / "subwords.json"),
        pickle.loads(pickle.dumps(TOKENIZER)),
        cl.SubwordTokenizer.train(iter(TEXTS), size=320),
    ):
        assert other.vocab == TOKENIZER.vocab and other(TEXTS[1]) == TOKENIZER(TEXTS[1])


@pytest.mark.parametrize(
    "change, message",
    [
        ({"version": 2}, "upgrade"),
        ({"model": "AAAA"}, "not a whole"),
        ({"model": ""}, "not a whole"),
    ],
)
def test_a_newer_or_damaged_file_is_explained(tmp_path, change, message):
    TOKENIZER.save(path := tmp_path / "subwords.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        cl.SubwordTokenizer.load(path)


def test_a_small_corpus_gives_fewer_ids_and_one_long_line_is_learned_from():
    tokenizer = cl.SubwordTokenizer.train(["owl " * 30_000 + "x" * 70_000], size=8000)
    assert len(tokenizer.vocab) < 400 and tokenizer("owl") == ["▁owl"]


@pytest.mark.parametrize(
    "texts, size, message",
    [
        (TEXTS, 270, "too few for this text's alphabet"),
        (TEXTS, 100, "at least 261"),
        (["", " "], 300, "no text"),
        ("corpus.txt", 300, "read_lines"),
        ([["an", "owl"]], 300, "one string"),
    ],
)
def test_what_cannot_be_learned_from_is_explained(texts, size, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cl.SubwordTokenizer.train(texts, size)


def test_target_first_keeps_every_token_and_the_specials_places():
    joint = cl.Vocab.build([list("abcd")])
    vocab, size = cl.target_first(joint, [["d"], ["b", "unheard"]])
    assert vocab.itos == [*joint.itos[:4], "b", "d", "a", "c"] and size == 6


def test_a_file_in_version_1_still_gives_the_same_ids():
    stored = cl.SubwordTokenizer.load(Path(__file__).parent / "stored" / "subwords-1.json")
    assert stored("an owl é") == ["▁an", "▁owl", "▁", "<0xC3>", "<0xA9>"]
    assert stored.vocab.encode(["<eos>", "<0xC3>"]) == [3, 4 + 0xC3] and len(stored.vocab) == 274


def test_target_first_keeps_roles_and_counts_and_refuses_untokenized_text():
    vocab = cl.Vocab.build([["eule", "owl"]], specials=["<s>"], bos="<s>")
    renumbered, size = cl.target_first(vocab, [["owl"]])
    assert (renumbered.bos_id, renumbered.counts, size) == (0, vocab.counts, 2)
    with pytest.raises(TypeError):
        cl.target_first(vocab, ["owl"])
