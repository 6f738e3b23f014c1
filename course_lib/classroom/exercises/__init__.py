"""`check`, and what it knows about each lesson's exercises."""

from collections.abc import Callable
from typing import Any

from course_lib import material
from course_lib.classroom.exercises import (
    at_work,
    batching,
    beyond_words,
    modelling,
    porting,
    translating,
    words,
)
from course_lib.classroom.exercises.grading import Verdict
from course_lib.classroom.exercises.hints import HINTS
from course_lib.classroom.lesson import mode
from course_lib.classroom.pages import folded_help

EXERCISES = {
    name: exercise
    for module in (words, batching, modelling, translating, at_work, porting, beyond_words)
    for name, exercise in module.EXERCISES.items()
}


def check(answer: Callable[..., Any], *, solution: bool = True) -> None:
    """Try the learner's function or class and say how it did. A wrong answer raises nothing."""
    verdict = grade(answer)
    print(verdict.message)
    if mode() == "live":  # a stored lesson holds no answers
        hints = () if verdict.status == "right" else HINTS[answer.__name__]
        folded_help(hints, solution_to(answer.__name__) if solution else None)


def grade(answer: Callable[..., Any]) -> Verdict:
    name = getattr(answer, "__name__", None)
    if name not in EXERCISES:
        raise ValueError(
            "check takes the function itself, under the name that the exercise gave it: "
            f"check(to_ids), not check(to_ids(...)). It got {name or repr(answer)[:60]}."
        )
    return EXERCISES[name].grade(answer)


def solution_to(name: str) -> str:
    return next(
        found[name] for found in map(material.solutions, material.lessons()) if name in found
    )
