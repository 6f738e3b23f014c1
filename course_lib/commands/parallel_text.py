"""The two files of `train`: finding them, checking them, and turning them into ids."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from course_lib.models.text_translator import tidy
from course_lib.pipeline.lines import read_aligned
from course_lib.pipeline.subwords import SubwordTokenizer, target_first
from course_lib.pipeline.vocab import Vocab

Pairs = list[tuple[str, str]]
LONGEST_TRAINED = 250  # pieces; attention's cost grows with the square of the length
SUBWORD_PAIRS = 200_000  # more would make learning the merges slower, and hardly better


def read_pairs(prefix: str, source: str, target: str, encoding: str = "utf-8") -> Pairs:
    """The pairs in PREFIX.source and PREFIX.target. One with an empty side is dropped whole."""
    if source == target:
        raise ValueError(f"--src and --tgt are both {source!r}, so they name the same file.")
    paths = {language: _find(prefix, language) for language in (source, target)}
    columns = read_aligned(paths, encoding=encoding)
    lines = list(zip(map(tidy, columns[source]), map(tidy, columns[target])))
    pairs, names = [pair for pair in lines if all(pair)], f"{paths[source]} and {paths[target]}"
    if not pairs:
        raise ValueError(f"{names} have no pair of lines with text on both sides.")
    dropped = f"; dropped {len(lines) - len(pairs):,} with an empty side" * (pairs != lines)
    print(f"{names}: {len(pairs):,} pairs{dropped}.", flush=True)
    return pairs


def _find(prefix: str, language: str) -> Path:
    names = [f"{prefix}.{language}", f"{prefix}.{language}.gz"]
    for path in map(Path, names):
        if path.is_file():
            return path
    raise FileNotFoundError(
        f"Found neither {names[0]} nor {names[1]}. "
        "A PREFIX is the path of the two files without their endings, such as corpus/train."
    )


def fingerprint(pairs: Pairs) -> str:
    """The same for the same text, wherever it lies and however it was saved."""
    digest = hashlib.sha256()
    for pair in pairs:
        digest.update(json.dumps(pair).encode())
    return digest.hexdigest()


def spread(pairs: Pairs, most: int) -> Pairs:
    """At most `most` pairs, taken evenly from the first to the last."""
    count = min(most, len(pairs))
    return [pairs[n * len(pairs) // count] for n in range(count)]


@dataclass(frozen=True)
class Encoded:
    tokenizer: SubwordTokenizer
    vocab: Vocab
    target_size: int
    columns: dict[str, list[list[int]]]  # "source" and "target"


def learn_subwords(pairs: Pairs, size: int) -> SubwordTokenizer:
    return SubwordTokenizer.train([t for pair in spread(pairs, SUBWORD_PAIRS) for t in pair], size)


def encode_pairs(pairs: Pairs, tokenizer: SubwordTokenizer) -> Encoded:
    cut = ([tokenizer(text) for text in pair] for pair in pairs)
    kept = [pair for pair in cut if max(map(len, pair)) <= LONGEST_TRAINED]
    too_long = f"longer than {LONGEST_TRAINED} pieces"
    if not kept:
        raise ValueError(f"Every training pair is {too_long}. Put one sentence on each line.")
    if len(kept) < len(pairs):
        print(f"Dropped {len(pairs) - len(kept):,} training pair(s) {too_long}.")
    vocab, target_size = target_first(tokenizer.vocab, (target for _, target in kept))
    columns = {
        "source": [vocab.encode(source, eos=True) for source, _ in kept],
        "target": [vocab.encode(target, bos=True, eos=True) for _, target in kept],
    }
    return Encoded(tokenizer, vocab, target_size, columns)
