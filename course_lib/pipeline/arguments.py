"""Checks on arguments that several modules share."""

from collections.abc import Iterator
from numbers import Integral


def require_whole(minimum: int, **values: int | None) -> None:
    """Each named value must be None, or a whole number of `minimum` or more."""
    for name, value in values.items():
        if value is not None and (not isinstance(value, Integral) or value < minimum):
            raise ValueError(f"{name} must be a whole number, at least {minimum}, not {value!r}.")


def require_fill(pad_id: float | None, floats: bool) -> None:
    if pad_id is None:
        raise ValueError("pad_id is None: does the vocabulary have a padding token?")
    if isinstance(pad_id, float) and not pad_id.is_integer() and not floats:
        raise ValueError(f"Whole numbers cannot be padded with {pad_id}. Make them floats first.")


def require_many_passes(source: object, name: str) -> None:
    """Refuse a generator, which would leave every epoch after the first empty."""
    if isinstance(source, Iterator):
        raise TypeError(
            f"{name} is a generator or an iterator, so it would be empty on the second epoch. "
            "Pass a list, or an object whose __iter__ starts afresh."
        )
