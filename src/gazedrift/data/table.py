"""A user's table, whose cells become labels and numbers, or errors that say where they are."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa

from gazedrift.arrays import Booleans, Floats, Integers
from gazedrift.errors import InputError, listed, unknown_name

ORDINAL = "fixation number"
MISSING = ("", ".", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")
WHOLE = r"^(-?\d+)[.,]0+$"  # 10.0 as a name is 10
GUARDED = r"^'('*[-=+@\t\r])"  # `output.inert` keeps spreadsheets from running =1+1 as '=1+1
# PsychoPy writes a list of the keys pressed, and of their times: ['f'], [0.532] or []
_LIST_OF_ONE = r"""^\[(?:u?'([^']*)'|u?"([^"]*)"|([-+]?\d[-+.\deE]*))?\]$"""
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+"
_COMMA_DECIMAL = rf"[-+]?\d*,\d+(?:[eE][-+]?\d+)?|{_GROUPED.format(mark='[.]')},\d+"
_POINT_DECIMAL = rf"[-+]?\d*\.\d+(?:[eE][-+]?\d+)?|{_GROUPED.format(mark=',')}\.\d+"
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,782 may be a thousand times 1.782


def column_key(header: object) -> str:
    """The form in which headers are compared: `RT`, ` rt ` and `Value Left` are as expected."""
    text = unicodedata.normalize("NFKC", str(header)).strip()
    return re.sub(r"(?:[\s_]|-(?!\d))+", "_", text).lower()


def column_keys(headers: Sequence[str]) -> list[str]:
    """Each header's key. Of `rt` and `RT`, the exact name gets it, and the other stays `RT`."""
    keys = [column_key(header) for header in headers]
    shared = Counter(keys)
    return [key if shared[key] == 1 else name for key, name in zip(keys, headers, strict=True)]


def as_label(text: object) -> str:
    """What `Table.labels` would make of a cell with this text."""
    return str(_as_labels(_as_meant(pd.Series([str(text)]))).iloc[0])


class Place(NamedTuple):
    """Where a column's cells were written, if it has been renamed or is from another file."""

    header: str
    rows: "pd.Series[str] | None" = None  # "trials.csv, row 7", indexed like the cells


@dataclass(frozen=True, eq=False)
class Table:
    """Cells as they were read. Each distinct cell of a column is interpreted only once."""

    source: str
    cells: pd.DataFrame  # indexed by the row numbers that the user sees
    headers: Mapping[str, str] = field(default_factory=dict)  # as written, for messages
    delimiter: str | None = None  # None if the cells came with their own types
    places: Mapping[str, Place] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # on what was chosen or left out in opening the file
    value_labels: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # Stata's

    def has(self, *columns: str) -> bool:
        return all(column in self.cells for column in columns)

    def key(self, name: object) -> str:
        """The column that a user's name for it stands for. An exact name comes first."""
        exact = str(name).strip()
        return exact if exact in self.cells else column_key(name)

    def renamed(self, names: Mapping[str, str], drop: Sequence[str] = ()) -> "Table":
        """A column whose name another one takes, as a stray `duration` may, is kept as other_."""
        cells = self.cells.drop(columns=list(drop), errors="ignore")
        displaced = (new for old, new in names.items() if old in cells and new in cells)
        names = {name: f"other_{name}" for name in displaced if name not in names} | dict(names)
        cells = cells.rename(columns=names)
        headers = {new: self.headers.get(old, old) for old, new in names.items()}
        headers |= {new: new for old, new in names.items() if new == f"other_{old}"}
        places = {**self.places, **{new: self.place(old) for old, new in names.items()}}
        return replace(self, cells=cells, headers={**self.headers, **headers}, places=places)

    def take(self, rows: Booleans) -> "Table":
        return replace(self, cells=self.cells[rows])

    def reordered(self, columns: Sequence[Any]) -> "Table":
        return replace(self, cells=self.cells[list(columns)])

    def in_turn(self, columns: Sequence[str]) -> "Table":
        """Put these columns in this order among themselves. A layout fixes that of its options."""
        following, moved = iter(columns), set(columns)
        return self.reordered([next(following) if name in moved else name for name in self.cells])

    def with_column(self, name: str, values: Any) -> "Table":
        if self.has(name):
            return replace(self, cells=self.cells.assign(**{name: values}))
        added = pd.DataFrame({name: values}, self.cells.index)  # assign warns on wide tables
        return replace(self, cells=pd.concat([self.cells, added], axis="columns"))

    def copied(self, column: str, name: str, origin: "Table | None" = None) -> "Table":
        """Add a column, of this table or one with its rows, under a second name."""
        origin = origin or self
        return self._added(name, origin.cells[column], origin.place(column))

    def derived(self, name: str, values: Any, formula: str) -> "Table":
        return self._added(
            name, values, Place(formula, self.place(str(self.cells.columns[0])).rows)
        )

    def _added(self, name: str, values: Any, place: Place) -> "Table":
        key = name if name == ORDINAL else column_key(name)
        headers, places = {**self.headers, key: name}, {**self.places, key: place}
        return replace(self.with_column(key, values), headers=headers, places=places)

    def place(self, column: str) -> Place:
        return self.places.get(column) or Place(self.headers.get(column, column))

    def row_names(self, column: str | None = None) -> list[str]:
        """The file and row of each of a column's cells, or of the first column's."""
        rows = self.place(column or self.cells.columns[0]).rows
        if rows is None:
            return [f"{self.source}, row {row}" for row in self.cells.index]
        return rows.loc[self.cells.index].tolist()

    def written(self) -> list[str]:
        return [self.headers.get(column, column) for column in map(str, self.cells)]

    def lacks(self, column: str, purpose: str) -> InputError:
        return unknown_name(f"column in {self.source}, {purpose}, named", column, self.written())

    def in_order_of(self, column: str) -> "Table":
        """Let a column that numbers the fixations order them, however the rows were sorted."""
        return self.copied(column, ORDINAL) if self.has(column) else self

    def fail(
        self, wrong: Booleans | int, column: str, problem: str, kind: type[InputError] = InputError
    ) -> NoReturn:
        """Raise an error about a row, or about the first of several."""
        at = wrong if isinstance(wrong, int) else int(np.argmax(wrong))
        cell = self.cells[column].iloc[at]
        text = "" if pd.isna(cell) else str(cell).strip()
        shown = repr(text[:60]) if text else "an empty cell"
        raise kind(
            f"{self.row_names(column)[at]}, column {self.place(column).header!r}: {shown} {problem}"
        )

    def require(
        self, holds: Booleans, column: str, problem: str, kind: type[InputError] = InputError
    ) -> None:
        if not holds.all():
            self.fail(~holds, column, problem, kind)

    def distinct(self, column: str) -> tuple[Integers, "pd.Series[str]"]:
        """The column as codes into trimmed texts. An empty cell is the text ""."""
        return _distinct(self.cells[column])

    def labels(self, column: str) -> tuple[Integers, list[str]]:
        """The column as codes into names, where 10 and 10.0 are one name but 007 and 7 are two."""
        codes, texts = self.distinct(column)
        merged, names = pd.factorize(_as_labels(texts))
        return codes if len(names) == len(texts) else merged[codes], list(names)

    def numbers(self, column: str) -> Floats:
        """The column as numbers, with NaN for empty cells."""
        values, unreadable = self.parse(column)
        if unreadable.any():
            problem = "is not a number."
            if re.fullmatch(_EITHER, str(self.cells[column][unreadable].iloc[0]).strip()):
                problem = (
                    "could have a decimal mark or a thousands separator. "
                    "Save the file without thousands separators and with decimal points."
                )
            self.fail(unreadable, column, problem)
        return values

    def parse(self, column: str) -> tuple[Floats, Booleans]:
        """The column as numbers, and which cells are neither numbers nor empty."""
        if pd.api.types.is_numeric_dtype(self.cells[column]):
            values = self.cells[column].to_numpy(float, na_value=np.nan)
            return values, np.isinf(values)
        cells = self.cells[column]
        codes: Integers | slice = slice(None)
        if cells.dtype == "str":  # converting every cell is quicker than finding the distinct ones
            texts = cells
        else:
            codes, texts = _distinct(cells)
        values = _floats(texts)
        doubtful = _unreadable(texts, values)
        if doubtful.any() or (self.delimiter in (";", "\t") and _either(texts).any()):
            texts = _as_meant(texts.fillna(""))
            # Python wrote what is in a list, so its point is a decimal point.
            inner = _unlisted(texts)
            values = _floats(self._plain(texts).where(inner == texts, inner))
            doubtful = _unreadable(inner, values)
        doubtful |= _look_grouped(texts, values)
        return values[codes], doubtful[codes] if doubtful.any() else np.zeros(len(cells), bool)

    def coded(self, column: str, meanings: Mapping[float, str]) -> "pd.Categorical[str]":
        """Translate a column of numeric codes into names."""
        numbers = self.numbers(column)
        codes = pd.Index(list(meanings), dtype=float).get_indexer(pd.Index(numbers))
        allowed = listed((f"{code:g} ({name})" for code, name in meanings.items()), "or")
        self.require((codes >= 0) | np.isnan(numbers), column, f"is not {allowed}.")
        return pd.Categorical.from_codes(codes, pd.Index(list(meanings.values())))

    def one_hot(self, meanings: Mapping[str, str]) -> "pd.Categorical[str]":
        """Translate columns of 0 and 1, at most one of which is 1 in a row, into names."""
        codes = np.full(len(self.cells), -1)
        for code, column in enumerate(meanings):
            marked = np.asarray(self.coded(column, {0: "no", 1: "yes"}) == "yes")
            self.require(~marked | (codes < 0), column, "marks a second option in this row.")
            codes[marked] = code
        return pd.Categorical.from_codes(codes, pd.Index(list(meanings.values())))

    def _plain(self, texts: "pd.Series[str]") -> "pd.Series[str]":
        """Rewrite numbers with a decimal point and no grouping. Ambiguous ones become "?"."""
        texts = texts.str.replace("\N{MINUS SIGN}", "-")
        if texts.str.contains(r"\d[^\d.,]\d{3}").any():  # the next pattern is slow
            texts = texts.str.replace(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))", "", regex=True)
        if not texts.str.contains(r"[.,]\d|\d[.,]").any():  # finding the mark reads every column
            return texts
        mark = self._decimal_mark
        if mark is None:
            return texts.mask(texts.str.fullmatch(_EITHER), "?").str.replace(",", ".")
        group = "," if mark == "." else "."
        grouped = texts.str.fullmatch(_GROUPED.format(mark=f"[{group}]") + rf"(?:[{mark}]\d+)?")
        return texts.mask(grouped, texts.str.replace(group, "")).str.replace(mark, ".")

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the table's unambiguous numbers use, if they use one and agree."""
        # A number that a file stores as a number says nothing about how its texts were typed.
        written = self.cells.select_dtypes(exclude="number") if self.delimiter else self.cells
        texts = pd.concat([self.distinct(column)[1] for column in written.columns])
        texts = texts[~texts.str.fullmatch(_EITHER)]
        comma, point = (
            texts.str.fullmatch(form).any() for form in (_COMMA_DECIMAL, _POINT_DECIMAL)
        )
        return None if comma == point else "," if comma else "."


def filled(cells: pd.Series) -> Booleans:
    if pd.api.types.is_numeric_dtype(cells):
        return cells.notna().to_numpy()
    if cells.dtype == "str":
        return (cells.str.strip().fillna("") != "").to_numpy()
    codes, texts = _distinct(cells)
    return (texts != "").to_numpy()[codes]


def _distinct(cells: pd.Series) -> tuple[Integers, "pd.Series[str]"]:
    if isinstance(cells.dtype, pd.CategoricalDtype) and _in_order(cells.array):
        codes, found = cells.cat.codes.to_numpy(np.intp), cells.cat.categories
    else:
        codes, found = pd.factorize(cells)
        codes = np.where(codes < 0, len(found), codes) if cells.hasnans else codes
    if isinstance(found, pd.CategoricalIndex):
        found = found.categories[found.codes]
    texts = pd.Series(found if found.dtype == "str" else [*map(str, found)], dtype=str)
    return codes, pd.concat([_as_meant(texts), pd.Series([""])], ignore_index=True)


def _as_meant(texts: "pd.Series[str]") -> "pd.Series[str]":
    """Without padding or a guarding apostrophe, and with one Unicode form of each letter."""
    if texts.str.startswith("'").any():
        texts = texts.str.replace(GUARDED, r"\1", regex=True)
    if not texts.str.isascii().all():
        texts = texts.str.normalize("NFC")
    return texts.str.strip()


def _unlisted(texts: "pd.Series[str]") -> "pd.Series[str]":
    if not texts.str.startswith("[").any():
        return texts
    return texts.str.replace(_LIST_OF_ONE, r"\1\2\3", regex=True)


def _as_labels(texts: "pd.Series[str]") -> "pd.Series[str]":
    return _unlisted(texts).str.replace(WHOLE, r"\1", regex=True)


def _in_order(cells: Any) -> bool:
    """Whether a Categorical's codes are those that factorize would take much longer to give."""
    highest = np.maximum.accumulate(cells.codes)
    count = np.count_nonzero(highest[1:] != highest[:-1]) + 1
    return len(cells) > 0 and cells.codes.min() == 0 and count == len(cells.categories)


def _either(texts: "pd.Series[str]") -> "pd.Series[bool]":
    return texts.str.fullmatch(rf"\s*{_EITHER}\s*")


def _unreadable(texts: "pd.Series[str]", values: Floats) -> Booleans:
    wrong = ~np.isfinite(values)
    if wrong.any():
        wrong[wrong] = ~texts[wrong].fillna("").str.strip().str.lower().isin(MISSING).to_numpy()
    return wrong


def _look_grouped(texts: "pd.Series[str]", values: Floats) -> Booleans:
    """Among 318 and 650, the 1.020 is hardly a decimal, whatever the other columns suggest."""
    if (values >= 1000).any() or (values <= -1000).any():
        return np.zeros(len(values), bool)
    floor = np.floor(values)
    fractional, whole = floor < values, floor == values
    if not (fractional.any() and whole.any() and _either(texts[fractional]).all()):
        return np.zeros(len(values), bool)
    low, high = (np.median(np.abs(np.unique(values[part]))) for part in (fractional, whole))
    return fractional & (30 * low < high)


def _floats(texts: "pd.Series[str]") -> Floats:
    """Convert exactly, which `pd.to_numeric` does not, and give NaN for what is no number."""
    with suppress(pa.ArrowInvalid):
        return np.asarray(pa.array(texts).cast(pa.float64()))
    texts = texts.str.strip()
    with suppress(pa.ArrowInvalid):
        return np.asarray(pa.array(texts.mask(texts.isin(("", ".", "NA")))).cast(pa.float64()))
    return np.asarray(pa.array(texts.where(texts.str.fullmatch(_NUMBER))).cast(pa.float64()))
