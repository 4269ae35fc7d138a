"""The errors that users can mend, and help in wording them."""

import difflib
import logging
from collections.abc import Collection, Iterable
from functools import cache


class InputError(ValueError):
    """A file, parameter or setting cannot be used. The message says why, and what to change."""


class LimitError(InputError):
    """The input is valid, but beyond what can be computed accurately in reasonable time."""


class UnknownLayoutError(InputError):
    """The columns or codes do not say what they mean, so it takes a mapping."""

    starter: str | None = None  # a mapping to start from, as TOML, once `check` has made one
    advice = " `gazedrift check FILE` prints a mapping to start from."

    def __str__(self) -> str:
        return super().__str__() + self.advice


@cache
def announce(cautions: tuple[str, ...]) -> None:
    """Log these at once, since a fit with wrong units can take very long; but not at each refit."""
    for caution in cautions:
        logging.getLogger("gazedrift").warning(caution)


def listed(names: Iterable[object], conjunction: str = "and", most: int = 12) -> str:
    """Join names as in a sentence: "a, b and c"."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else "".join(words)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def unknown_name(kind: str, name: object, known: Iterable[str]) -> InputError:
    known = list(known)
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"Did you mean {close[0]!r}? " if close else ""
    return InputError(
        f"There is no {kind} {name!r}. {hint}The choices are {listed(known, most=30)}."
    )


def require_own_names(columns: Iterable[str], taken: Collection[str]) -> None:
    for column in columns:
        if column in taken:
            raise InputError(
                f"Results have their own column {column!r}. Rename yours to fit by it."
            )
