"""Every "new" entry of docs/from-torchtext.md, run in order with the names that the page gives."""

import doctest
import json
import re

import datasets
import pytest
from lessons import ROOT
from torch.utils.data import DataLoader

PAGE = (ROOT / "docs" / "from-torchtext.md").read_text("utf-8")
TABLES = re.findall(r"^\| old \| new \|\n.*\n((?:\|.*\n)+)", PAGE, re.M)
ENTRIES = [line[2:-2].split(" | ") for table in TABLES for line in table.splitlines()]


def lay_out_corpora(folder):
    pair = {"de": "Eule", "en": "owl"}
    (folder / "multi30k").mkdir()
    for split in ("train", "val", "test"):
        (folder / "multi30k" / f"{split}.jsonl").write_text(json.dumps(pair))
    shards = [f"train-0000{n}-of-00003" for n in range(3)]
    for name in (*shards, "validation-00000-of-00001", "test-00000-of-00001"):
        path = folder / "wmt14" / "de-en" / f"{name}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        datasets.Dataset.from_list([{"translation": pair}]).to_parquet(path)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The value of each entry's last line, by what stands under "old"."""
    folder, names, found = tmp_path_factory.mktemp("porting"), {}, {}
    lay_out_corpora(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("COURSE_DATA", str(folder))
        for example in doctest.DocTestParser().get_examples(PAGE.split("```")[1]):
            exec(example.source, names)
        for old, new in ENTRIES:
            *first, last = re.findall("`(.*?)`", new)
            exec("\n".join([*first, f"result = {last}"]), names)
            result = names["result"]
            found[old] = list(result) if isinstance(result, DataLoader) else result
    return found


def result_of(results, start):
    (found,) = [value for old, value in results.items() if old.lstrip("`").startswith(start)]
    return found


def test_every_entry_runs(results):
    assert len(TABLES) == 5 and len(results) == len(ENTRIES) > 40


@pytest.mark.parametrize(
    ("old", "look", "wanted"),
    [
        ('init_token="<sos>"', lambda ids: ids[0], 2),
        ('eos_token="<eos>"', lambda ids: ids[-1], 2),
        ("batch_first=False", lambda ids: ids.shape, (5, 3)),
        ("fix_length=4`, with", lambda padded: padded.ids[:, 3].tolist(), [3, 3, 3]),
        ("pad_first", lambda padded: padded.ids[1, :3].tolist(), [1, 1, 1]),
        ("NestedField", lambda padded: padded.ids.shape, (3, 5, 6)),
        ("One vocabulary", len, 16),
        ("TranslationDataset", lambda result: result[0]["en"][1], ["Owls", "fly"]),
        ("LanguageModelingDataset", lambda ids: ids.count(3), 3),
        ("Multi30k", lambda corpus: corpus["test"][0]["de"], "Eule"),
        ("WMT14", lambda corpus: corpus["train"][0]["translation.en"], "owl"),
        ("bleu_score", lambda score: round(score, 6), 1),
        ("One example", lambda batches: [b.index.item() for b in batches], [0, 1, 2]),
        ("Lazily", lambda batches: sum(map(len, batches)), 3),
        ("Coalesced", lambda columns: len(columns["src"]), 6),
    ],
)
def test_an_entry_does_what_the_old_form_did(results, old, look, wanted):
    assert look(result_of(results, old)) == wanted
