"""Packing whole documents into rows of 512: the padding on real corpora, and the time at scale."""

from functools import partial

import numpy as np
from generated import pair_lengths
from measuring import machine, median_seconds

import course_lib as cl

LENGTH = 512


def main() -> None:
    print(machine())
    wikitext = cl.load_corpus("wikitext-2", ["validation", "test"])
    captions, tokenize = cl.load_corpus("multi30k", ["train"])["train"], cl.spacy_tokenizer("en")
    corpora = {f"WikiText-2 {n}": list(map(str.split, s["text"])) for n, s in wikitext.items()}
    corpora["Multi30k train, English"] = list(map(tokenize, captions["en"]))
    for name, lines in corpora.items():
        vocab = cl.Vocab.build(lines)
        documents = [vocab.encode(tokens, bos=True, eos=True) for tokens in lines if tokens]
        print(f"{name}, {len(documents):,} documents: {cl.PackedRows(documents, LENGTH)}")
    ids = np.arange(1000)
    for count in (100_000, 1_000_000):
        views = [ids[:size] for size in pair_lengths(count).sum(axis=1)]
        seconds = median_seconds({"": partial(cl.PackedRows, views, LENGTH)}, 3)[""]
        print(f"{count:,} generated documents in {seconds:.2f} s: {cl.PackedRows(views, LENGTH)}")


if __name__ == "__main__":
    main()
