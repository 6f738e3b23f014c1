"""The exercises of lessons 10, 12 and 13."""

import itertools
from collections.abc import Callable, Iterable

from torch import tensor

from course_lib.classroom.exercises.grading import Answer, Case, Compared, Exercise


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _keep(sources: list[str], targets: list[str], good: Callable[..., object]) -> list[list[str]]:
    kept = [pair for pair in zip(sources, targets) if good(*pair)]
    return [[pair[side] for pair in kept] for side in (0, 1)]


def _leaked(train: list[str], test: list[str], form: Callable[[str], object]) -> list[int]:
    return [n for n, text in enumerate(test) if form(text) in map(form, train)]


def _locate(sizes: list[int], row: int, slack: int = 0) -> tuple[int, int]:
    shard = sum(end + slack <= row for end in itertools.accumulate(sizes))
    return shard, row - sum(sizes[:shard])


def _fit(
    sizes: Iterable[int], length: int, look_back: int = 0, fullest: bool = False
) -> list[list[int]]:
    rows: list[list[int]] = []
    for size in sizes:
        with_room = [row for row in rows[-look_back:] if sum(row) + size <= length] or [[]]
        row = max(with_room, key=sum) if fullest else with_room[0]
        rows += [] if row else [row]
        row.append(size)
    return rows


def _positions(documents: list[int], first: int = 0) -> list[int]:
    return [n for _, run in itertools.groupby(documents) for n, _ in enumerate(run, first)]


class Streamed(Compared):
    """The lines must be right, and the first must come before the last buffer is read."""

    def fault(self, answer: Answer, case: Case) -> list[str]:
        if lines := super().fault(answer, case):
            return lines
        if case is self.cases[-1]:
            try:
                next(iter(answer(unread := iter(["a\n"] * 10))))
            except TypeError:
                return ["Hint: `buffers` may be an iterator, so just loop over it."]
            if not list(unread):
                return ["Hint: The lines are right, but you read all the buffers first. Use yield."]
        return []


EXERCISES: dict[str, Exercise] = {
    "cut_into_lines": Compared(
        cases=[("a\nb",), ("a\n",), ("a\r\nb\r\n",), ("a\rb\n",), ("a\n\n b \n\n",), ("",)],
        right=lambda text: _lines(text.replace("\r\n", "\n")),
        advice="Only LF and CRLF end a line. Keep empty lines, and spaces, just as they are.",
        mistakes={
            "A lone CR is text, and splitlines() cuts there too.": str.splitlines,
            "The last line end closes a line. It does not open another.": (
                lambda text: text.replace("\r\n", "\n").split("\n")
            ),
            "The CR of a CRLF is still on the line.": _lines,
            "An empty file has no lines, not one empty line.": (
                lambda text: text.replace("\r\n", "\n").removesuffix("\n").split("\n")
            ),
            "An empty line is a line. Without it, every later one would shift.": (
                lambda text: [line for line in text.replace("\r\n", "\n").split("\n") if line]
            ),
        },
    ),
    "drop_empty_pairs": Compared(
        cases=[
            (["a", "", "c"], ["X", "Y", "Z"]),
            (["a", "b"], ["", "Y"]),
            (["a", " "], ["X", "Y"]),
            ([""], [""]),
        ],
        right=lambda a, b: _keep(a, b, lambda source, target: source.strip() and target.strip()),
        advice="Return two equally long lists: the sources and the targets of the pairs that stay.",
        mistakes={
            "Each side was filtered alone, so the pairs have shifted.": (
                lambda a, b: [[text for text in side if text.strip()] for side in (a, b)]
            ),
            "An empty target spoils a pair too.": lambda a, b: _keep(a, b, lambda s, t: s.strip()),
            "A line of nothing but spaces is empty too.": (
                lambda a, b: _keep(a, b, lambda source, target: source and target)
            ),
        },
    ),
    "leaked_rows": Compared(
        cases=[
            (["an owl"], ["an elk", "an owl"]),
            (["An owl"], ["an OWL"]),
            (["an  owl "], ["an owl", "anowl", "an owl"]),
        ],
        right=lambda train, test: _leaked(train, test, lambda text: text.lower().split()),
        advice="Return the indices, in `test`, of the texts with the same words as one in `train`.",
        mistakes={
            "Only exact copies were found. Ignore letter case and spacing.": (
                lambda train, test: _leaked(train, test, str)
            ),
            "Spacing may differ too, inside a text as well as at its ends.": (
                lambda train, test: _leaked(train, test, lambda text: text.lower().strip())
            ),
            "Those are places in `train`. Give the places in `test`.": (
                lambda train, test: _leaked(test, train, lambda text: text.lower().split())
            ),
        },
    ),
    "lines_from_buffers": Streamed(
        cases=[(["a\nb\n"],), (["a", "b\n"],), (["a\nb"],), ([],), (["a\n", "\nb", "c", "d\n"],)],
        right=lambda buffers: _lines("".join(buffers)),
        advice="Carry the unfinished end of each buffer over to the next. Keep empty lines.",
        mistakes={
            "A line was cut in two at a buffer's edge. Carry the rest over.": (
                lambda buffers: [line for buffer in buffers for line in _lines(buffer)]
            ),
            "The last line has no line end, and was lost.": (
                lambda buffers: "".join(buffers).split("\n")[:-1]
            ),
            "An empty rest at the very end is no line.": (
                lambda buffers: "".join(buffers).split("\n")
            ),
        },
    ),
    "locate": Compared(
        cases=[([3, 2], 1), ([3, 2], 4), ([3, 2], 3), ([1, 4, 2], 6), ([1, 4, 2], 2)],
        right=_locate,
        advice="Return a pair: the shard's number, and the row's place in it. Both count from 0.",
        mistakes={
            "A shard of 3 holds rows 0 to 2, so row 3 is the first of the next.": (
                lambda sizes, row: _locate(sizes, row, slack=1)
            ),
            "The shards differ in size, so one division cannot do it.": (
                lambda sizes, row: divmod(row, sizes[0])
            ),
            "The shard is right. Now subtract the rows of those before it.": (
                lambda sizes, row: (_locate(sizes, row)[0], row)
            ),
        },
    ),
    "overall_loss": Compared(
        cases=[([2.0, 4.0], [30, 10]), ([1.0], [5]), ([1.0, 2.0, 6.0], [1, 2, 1])],
        right=lambda means, counts: sum(m * c for m, c in zip(means, counts)) / sum(counts),
        advice="Every token must weigh the same, whichever rank had it.",
        mistakes={
            "That is the mean of the means. A rank with more tokens should weigh more.": (
                lambda means, counts: sum(means) / len(means)
            ),
            "That is the sum over all tokens. Divide it by their number.": (
                lambda means, counts: sum(m * c for m, c in zip(means, counts))
            ),
        },
    ),
    "first_fit": Compared(
        cases=[([2, 2], 4), ([1, 3], 4), ([3, 2, 1], 4), ([7, 4, 4, 1], 10), ([], 4)],
        right=lambda sizes, length: _fit(sorted(sizes, reverse=True), length),
        advice="Return the rows as lists of sizes, in the order in which they were opened.",
        mistakes={
            "Sort first, from the largest down. Small ones are best kept for the gaps.": _fit,
            "Only the newest row was tried. An earlier one may still have room.": (
                lambda sizes, length: _fit(sorted(sizes, reverse=True), length, look_back=1)
            ),
            "That is best fit. Take the first row that has room, and not the fullest.": (
                lambda sizes, length: _fit(sorted(sizes, reverse=True), length, fullest=True)
            ),
            "A document that fills its row exactly does fit.": (
                lambda sizes, length: _fit(sorted(sizes, reverse=True), length - 1)
            ),
        },
    ),
    "restart_positions": Compared(
        cases=[([4, 4],), ([4, 4, 2],), ([7, 0, 0, 0, 3, 3],)],
        right=_positions,
        advice="Count 0, 1, 2 along the row, and start again wherever the document changes.",
        mistakes={
            "The count ran on across a boundary.": lambda documents: range(len(documents)),
            "Positions count from 0.": lambda documents: _positions(documents, first=1),
        },
    ),
    "real_targets": Compared(
        cases=[(tensor([0, 0, 1, 1]),), (tensor([5, 5, -1, -1]),), (tensor([2, 1, 1, 1, 0, -1]),)],
        right=lambda documents: (documents[:-1] == documents[1:]) & (documents[1:] >= 0),
        advice="Give booleans, one fewer than there are places: True where the target counts.",
        mistakes={
            "A document's last token is still asked to predict the next one's first.": (
                lambda documents: documents[1:] >= 0
            ),
            "You give True where padding follows padding. That should be False.": (
                lambda documents: documents[:-1] == documents[1:]
            ),
        },
    ),
}
