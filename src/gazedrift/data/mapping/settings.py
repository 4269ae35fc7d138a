"""A mapping as the user writes it, in a dict or a TOML file, checked before any table is read."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from gazedrift.data.data import DEADLINE, TRIAL_KEYS
from gazedrift.data.files import Source, expanded
from gazedrift.data.mapping.arithmetic import with_names_replaced
from gazedrift.data.mapping.tracker_keys import TRACKER_KEYS, checked_tracker_key
from gazedrift.data.table import as_label, column_key
from gazedrift.data.thresholds import THRESHOLDS, threshold
from gazedrift.errors import InputError, unknown_name

MappingSource = Mapping[str, Any] | str | os.PathLike[str]
OPTION = "{option}"
BLANK = "?"  # what a starter mapping leaves for the user to fill in
OF_FIXATIONS = ("gaze", "duration", "onset", "fix_num", "attribute", "blank")
COLUMNS = (*TRIAL_KEYS, "rt", "choice", *OF_FIXATIONS, DEADLINE)
TABLES = ("files", "trials", "ratings")
_CODES = ("choice_codes", "gaze_codes")
_SETTINGS = (*TABLES, *_CODES, "item", "options", "keep", "time_unit", "deadline", *THRESHOLDS)
KEYS = (*COLUMNS, "value", *_SETTINGS, *TRACKER_KEYS)


@dataclass(frozen=True, eq=False)
class ColumnMapping:
    """Checked entries. Each is a key of KEYS, or defines a column of an option."""

    entries: Mapping[str, Any]

    def tables(self, key: str) -> list[Source]:
        return list(self.entries.get(key, []))

    def names(self, key: str) -> list[str]:
        """What a key's column may be called. Tables need not agree on subject, trial and block."""
        given = self.entries.get(key, [])
        return [*([given] if isinstance(given, str) else given), key]

    def spellings(self, key: str) -> list[str]:
        """The same, in the form in which headers are compared."""
        return list(map(column_key, self.names(key)))

    def codes(self, column: str) -> dict[str, str] | None:
        return self.entries.get(f"{column}_codes")

    @property
    def of_options(self) -> dict[str, str]:
        """The entries for values and attributes. Values come last, and may use the others."""
        keys = [key for key in self.entries if key == "value" or key not in KEYS]
        keys.sort(key=lambda key: key.split("_")[0] == "value")
        return {key: self.entries[key] for key in keys}

    def words(self, keys: Sequence[str] = ()) -> set[str]:
        """The columns that these keys may use, or that any key may."""
        keys = keys or (*COLUMNS, "item", *self.of_options)
        texts = [text for key in keys for text in self.spellings(key)]
        written = " ".join(str(self.entries.get(key, "")) for key in keys)
        return {*texts, *re.findall(r"[\w.]+", written.lower())}


class Loaded(dict[str, Any]):
    """Entries that `load_mapping` has checked and converted."""


def with_own_keys(entries: dict[str, Any]) -> dict[str, Any]:
    """Let `keep` call subject, trial and block what the user's tables call them."""
    if "keep" not in entries:
        return entries
    mapping = ColumnMapping(entries)
    names = {name: key for key in TRIAL_KEYS for name in mapping.names(key) if name != key}
    keys = {column_key(name): key for name, key in names.items()}
    keep = with_names_replaced(entries["keep"], names, lambda x: keys.get(column_key(x), f"`{x}`"))
    return entries | {"keep": keep}


def is_mapping_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml"


def load_mapping(source: MappingSource) -> dict[str, Any]:
    """Check a mapping's entries, and find its files. A TOML file's are relative to itself."""
    if isinstance(source, Loaded):
        return source
    given, name, folder = source, "The mapping", Path()
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        given, name, folder = _toml(path), str(path), path.parent
    if not isinstance(given, Mapping):
        raise InputError(f"Give a dict or a TOML file as mapping, not a {type(source).__name__}.")
    entries: dict[str, Any] = {}
    for written, value in given.items():
        key = column_key(written)
        if key not in KEYS:
            key = re.sub(r"(?i)^value[\s_]+", "value_", str(written).strip())
        try:
            if key in entries:
                raise InputError(f"{key} is given twice.")
            entries[key] = _checked(key, value, folder)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return entries


def toml_text(text: str) -> str:
    """In quotation marks. TOML has JSON's escapes, and needs one more."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", r"\u007f")


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be opened: {error.strerror or error}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not in UTF-8, as TOML must be. Save it so.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write lines such as subject = "subj", with '
            "straight quotation marks, and with / in paths."
        ) from error


def _checked(key: str, value: Any, folder: Path) -> Any:
    several: list[Any] = list(value) if isinstance(value, list | tuple | range) else [value]
    filled = value.values() if isinstance(value, Mapping) else several
    if any(isinstance(each, str) and each == BLANK for each in filled):
        raise InputError(
            f'{key} still has a blank. Replace each "{BLANK}" with what it stands for.'
        )
    if key in TABLES:
        if not all(isinstance(each, str | os.PathLike | pd.DataFrame) for each in several):
            raise InputError(f"{key} takes a path, a pattern or a list of them, not {value!r}.")
        return [found for each in several for found in expanded(each, folder)]
    if key in TRACKER_KEYS:
        return checked_tracker_key(key, value)
    if key in _CODES:
        return _codes(key, value)
    if key == "options":
        names = value.split(",") if isinstance(value, str) else several
        names = [str(name).strip() for name in names]
        if len(set(map(column_key, names))) < max(len(names), 2):
            raise InputError(f'options takes distinct names, as in ["left", "right"], not {value}.')
        return names
    if key in THRESHOLDS:
        return threshold(key, value)
    if key == "deadline":
        with suppress(TypeError, ValueError):
            return value if value is None or isinstance(value, Real) else float(value)
    if key not in KEYS:
        _require_of_an_option(key, value)
    texts = several if key in TRIAL_KEYS else [value]
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise InputError(f"{key} takes text in quotation marks, not {value!r}.")
    if key == "value" and OPTION not in value:
        raise InputError(
            f'value needs {OPTION} for each option\'s name, as in "rating_{OPTION}". '
            "Or give each its own key, such as value_left."
        )
    return value


def _require_of_an_option(key: str, value: Any) -> None:
    """Any other key must be like top = "up{option}" or top_left = "upleft", and no slip."""
    stem = key if OPTION in str(value) else key.rpartition("_")[0]
    if key.startswith("value_"):
        return
    if stem.lower() != "value" and difflib.get_close_matches(stem.lower(), ["value"], cutoff=0.8):
        raise unknown_name("key", key, [key.replace(stem, "value", 1), *_SETTINGS])
    if not stem or not isinstance(value, str):
        raise unknown_name("key", key, KEYS)


def _codes(key: str, value: Any) -> dict[str, str]:
    pairs: list[Any] = list(value.items()) if isinstance(value, Mapping) else []
    if isinstance(value, str):
        pairs = [pair.split(":") for pair in value.split(",")]
    if not pairs or not all(len(pair) == 2 and isinstance(pair[1], str | int) for pair in pairs):
        raise InputError(
            f'{key} takes codes and their options, as in {{1 = "left", 2 = "right", 0 = ""}} '
            f'or "1:left,2:right,0:", not {value!r}.'
        )
    codes = {column_key(as_label(code)): str(name).strip() for code, name in pairs}
    if len(codes) < len(pairs):
        raise InputError(f"{key} gives a code twice: {value!r}.")
    return codes
