"""Lesson 11's old project: a classifier in the style of 2020, on torchtext 0.6.

It writes its data, its fields, its weights, and a record of what it saw on the way.
Run: python data/ported/old_script.py [FOLDER]
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import spacy
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence
from torchtext import data

STARTER = Path(__file__).parents[1] / "starter"
SUBJECTS = ["man", "woman", "boy", "girl", "dog"]
GERMAN = spacy.blank("de")


def tokenize_de(text: str) -> list[str]:
    return [token.text for token in GERMAN.tokenizer(text)]


class Classifier(nn.Module):
    def __init__(self, words: int, classes: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, 16)
        self.gru = nn.GRU(16, 16, bidirectional=True)
        self.output = nn.Linear(32, classes)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        _, last = self.gru(pack_padded_sequence(self.embedding(ids), lengths, enforce_sorted=False))
        return self.output(torch.cat([last[0], last[1]], dim=1))


def write_tables(folder: Path) -> None:
    """German captions of the starter corpus, labelled with the subject of the English one."""
    rows = []
    for pair in map(json.loads, (STARTER / "train.jsonl").read_text("utf-8").splitlines()):
        named = [word for word in pair["en"].lower().split()[:4] if word in SUBJECTS]
        rows += [f"{pair['de']}\t{named[0]}\n"] if len(named) == 1 else []
    for name, part in {"train": rows[:1000], "valid": rows[1000:1300]}.items():
        (folder / f"{name}.tsv").write_bytes("".join(["text\tlabel\n", *part]).encode())


def main(folder: Path) -> None:
    random.seed(0)
    torch.manual_seed(0)
    write_tables(folder)
    text = data.Field(tokenize=tokenize_de, lower=True, include_lengths=True)
    label = data.LabelField()
    fields = {"text": ("text", text), "label": ("label", label)}
    train, valid = data.TabularDataset.splits(
        folder, train="train.tsv", validation="valid.tsv", format="tsv", fields=fields
    )
    text.build_vocab(train, max_size=300)
    label.build_vocab(train)
    batches = data.BucketIterator(train, batch_size=64, sort_key=lambda example: len(example.text))
    model = Classifier(len(text.vocab), len(label.vocab))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(8):
        for batch in batches:
            optimizer.zero_grad()
            F.cross_entropy(model(*batch.text), batch.label).backward()
            optimizer.step()
    seen = record(model, train, valid, batches)
    (folder / "record.json").write_bytes(f"{json.dumps(seen)}\n".encode())
    torch.save({"text": text, "label": label}, folder / "fields.pt")
    torch.save(model.state_dict(), folder / "weights.pt")


@torch.no_grad()
def record(model: Classifier, train: Any, valid: Any, batches: Any) -> dict[str, Any]:
    first, whole = data.Batch(valid.examples[:4], valid), data.Batch(valid.examples, valid)
    places = {id(example): number for number, example in enumerate(train.examples)}
    batches.init_epoch()
    return {
        "tokens": [example.text for example in valid.examples[:4]],
        "ids": first.text[0].tolist(),
        "lengths": first.text[1].tolist(),
        "labels": first.label.tolist(),
        "logits": model(*first.text).tolist(),
        "right": int((model(*whole.text).argmax(dim=1) == whole.label).sum()),
        "plan": [[places[id(example)] for example in batch] for batch in batches.batches],
        "len(stoi)": len(train.fields["text"].vocab.stoi),
    }


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
