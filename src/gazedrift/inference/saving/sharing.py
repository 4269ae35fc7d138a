"""Results that can be passed on: with only the columns that were used, and no folder's name."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from gazedrift.data.absorbed import ABSORBED
from gazedrift.data.data import DEADLINE, VALUE, Data
from gazedrift.data.recording import Recording
from gazedrift.data.shares import SHARES_ONLY
from gazedrift.data.table import column_key
from gazedrift.errors import InputError, unknown_name
from gazedrift.inference.formulas import Design, Formula
from gazedrift.inference.saving.hashes import data_hash

AnyData = TypeVar("AnyData", bound=Recording)
# An attribute of data that have lost columns: their hash, and the one that they had before.
HASHES = "hashes_since_and_before_sharing"
# What models and reports read by name, beside a trial's keys.
_OF_GAZE = f"condition|gaze|duration|onset|blank|{ABSORBED}"
_OF_CHOICES = re.compile(f"{_OF_GAZE}|attribute|rt|choice|{VALUE}.*|{DEADLINE}|{SHARES_ONLY}")
_OF_TWO_STEP = re.compile(
    f"{_OF_GAZE}|stage|choice[12]|rt[12]|state|reward|common|color_[12]|p_reward_[12][12]"
    "|input_row|block_number"
)
# A note begins with the files that it is about. Folders' names may hold any sign or word, so a
# path is known by how it ends: with an extension, and then with what follows a file in a note.
_NEXT_FILE = re.compile(
    r"(?P<frame>(?:The DataFrame(?:, | and | with ))*)"
    r"(?:.*?[/\\])??(?P<name>[^/\\]*?\.[A-Za-z]\w*(?:#[^/\\]*?)?)"
    r"(?P<end>, (?=row \d)|: |$|(?P<more>, | and | with ))"
)
_ROOTED = re.compile(r"^(?:[A-Za-z]:)?[/\\](?:[^:]*[/\\])?")  # for a file with no extension


def for_sharing(result: Any, keep: Iterable[str]) -> Any:
    if not isinstance(getattr(result, "data", None), Recording):
        return result
    data = without_folders(result.data)
    if unused := unused_columns(result, keep):
        now = data_hash(data)
        before = hash_before_sharing(data, now)
        data.trials, data.fixations, data.excluded = (
            table.drop(columns=unused, errors="ignore")
            for table in (data.trials, data.fixations, data.excluded)
        )
        vars(data)[HASHES] = (data_hash(data), before)
    return replace(result, data=data)


def unused_columns(result: Any, keep: Iterable[str] = ()) -> list[str]:
    data = result.data
    by = getattr(getattr(result, "gaze", None), "by", None) or getattr(result, "by", ())
    used = {*data.KEYS, *([by] if isinstance(by, str) else by), *columns_named(data, keep)}
    for formula in getattr(result, "formulas", ()):
        used.update(Design(Formula.parse(formula), data.trials).variables)
    read = set()
    for name in getattr(result.model, "columns", ()):
        own = {column_key(f"{name}_{option}") for option in data.options}
        read |= own & set(map(column_key, data.trials)) or {column_key(name)}
    structural = _OF_CHOICES if isinstance(data, Data) else _OF_TWO_STEP
    return [
        name
        for name in dict.fromkeys([*data.trials, *data.fixations])
        if not (name in used or column_key(name) in read or structural.fullmatch(str(name)))
    ]


def columns_named(data: Recording, names: Iterable[str]) -> list[Any]:
    """The columns of the trials or the fixations that these names mean."""
    columns, found = list(dict.fromkeys([*data.trials, *data.fixations])), list[Any]()
    for name in [names] if isinstance(names, str) else names:
        alike = [column for column in columns if column_key(column) == column_key(name)]
        if not alike:
            raise unknown_name("column to keep named", name, map(str, columns))
        found += [name] if name in alike else alike
    return found


def hash_before_sharing(data: Recording, now: str) -> str:
    """The hash that these data had with all their columns, unless they were edited since."""
    since, before = vars(data).get(HASHES, (now, now))
    return before if since == now else now


@contextmanager
def explaining_dropped_columns(data: object) -> Iterator[None]:
    """Tell the user of a shared result why a column of their file cannot be found."""
    try:
        yield
    except InputError as error:
        lacks = re.search(r"no column|needs a column|neither a column", str(error))
        if lacks and hasattr(data, HASHES) and "--keep-column" not in str(error):
            raise InputError(
                f"{error} These data were saved with only the columns that their fit used. Read "
                "the original file, or save the fit again with --keep-column NAME."
            ) from None
        raise


def without_folders(data: AnyData) -> AnyData:
    """A copy whose notes name files alone. Older saved results have whole paths in theirs."""
    data = data.snapshot()
    data.notes = tuple(_file_names(note) if ": " in note else note for note in data.notes)
    if said := vars(data).get("understood"):
        vars(data)["understood"] = tuple(
            (matter, _file_names(text) if matter in ("files", "trials", "ratings") else text)
            for matter, text in said
        )
    return data


def _file_names(text: str) -> str:
    names, more = "", True
    while more and (file := _NEXT_FILE.match(text)):
        names += file["frame"] + file["name"] + file["end"]
        text, more = text[file.end() :], bool(file["more"])
    return names + (_ROOTED.sub("", text) if more else text)
