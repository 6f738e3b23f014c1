"""Reading text a line at a time, so that line n of one file stays with line n of another."""

import codecs
import io
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from course_lib.pipeline.files import FilePath, only_carriage_returns, open_bytes, wrong_encoding

LONGEST_LINE = 10_000_000  # characters; a long novel has a third of that


def read_lines(path: FilePath, *, encoding: str = "utf-8") -> Iterable[str]:
    """The lines of a plain or gzipped file, without their ends. Each pass reads it afresh."""
    _require_encoding(encoding)
    with open_bytes(path):  # so that a wrong path fails here, and not in the first epoch
        return Lines(path, encoding)


def read_aligned(paths: Mapping[str, FilePath], *, encoding: str = "utf-8") -> dict[str, list[str]]:
    """A column for each file. Empty lines are kept, since dropping one would shift the rest."""
    if not isinstance(paths, Mapping) or not paths:
        raise TypeError('Give the files by name, as in {"de": "train.de", "en": "train.en"}.')
    files = {name: read_lines(path, encoding=encoding) for name, path in paths.items()}
    columns = {name: list(lines) for name, lines in files.items()}
    if len(set(map(len, columns.values()))) > 1:
        counts = ", ".join(f"{paths[name]} has {len(lines)}" for name, lines in columns.items())
        raise ValueError(
            f"Aligned files need the same number of lines, but {counts}. "
            "Look for a heading, an extra empty line, or a sentence broken over two lines."
        )
    return columns


@dataclass(frozen=True)
class Lines:
    path: FilePath
    encoding: str

    def __iter__(self) -> Iterator[str]:
        with open_bytes(self.path) as file:
            yield from split_lines(file, self.path, self.encoding)


def split_lines(file: Any, name: FilePath, encoding: str) -> Iterator[str]:
    """The lines of an open binary file. Only LF and CRLF end one: other breaks are text."""
    _require_encoding(encoding)
    text, number = io.TextIOWrapper(file, encoding, newline="\n"), 0
    try:
        while line := text.readline(LONGEST_LINE + 2):
            number += 1
            if number == 1 and not (line := _first_line(line, name)):
                return
            line = line.removesuffix("\n").removesuffix("\r")
            if len(line) > LONGEST_LINE:
                raise ValueError(
                    f"{name}, line {number}: longer than the limit of {LONGEST_LINE:,} "
                    "characters. Put each sentence or document on a line of its own."
                )
            yield line
    except UnicodeDecodeError as error:
        # Text is decoded a block at a time, so the bad byte may be some lines further on.
        ahead = error.object.count(b"\n", 0, error.start)
        raise wrong_encoding(name, number + ahead + 1, encoding) from error
    finally:
        text.detach()  # closing the file is up to whoever opened it


def _first_line(line: str, name: FilePath) -> str:
    if "\n" not in line and line.count("\r") > 1:
        raise only_carriage_returns(name)
    return line.removeprefix("\ufeff")


def _require_encoding(encoding: str) -> None:
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise ValueError(f'{encoding!r} is no encoding. Try "utf-8" or "latin-1".') from None
