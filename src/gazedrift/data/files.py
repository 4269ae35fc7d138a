"""Opens a file or a DataFrame as a `Table`."""

import glob
import importlib
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_hashable

from gazedrift.data import limits
from gazedrift.data.contents import open_bytes
from gazedrift.data.file_types import Found, Recognised, score
from gazedrift.data.table import GUARDED, Table, column_key, column_keys, filled
from gazedrift.errors import InputError, LimitError, listed, unknown_name

Source = str | os.PathLike[str] | pd.DataFrame
# Each module of file_types, with how its files begin and how their names end. What a file begins
# with comes first: EyeLink's .xls reports are text.
_TYPES = {
    "workbooks": (rb"PK\x03\x04|\xd0\xcf\x11\xe0", (".xlsx", ".xlsm", ".ods")),
    "parquet": (rb"PAR1\x15", (".parquet",)),
    "matlab": (rb"MATLAB \d\.\d MAT-file", (".mat",)),
    "r": (rb"RD[XAB][23]\n|X\n\x00", (".rds", ".rdata", ".rda")),
    "stata": (rb"<stata_dta>", (".dta",)),
}
_NOT_READ = {
    ".edf": "Convert it to .asc with SR Research's edf2asc.",
    ".sav": "Save the table as CSV.",
}
_TOTAL = r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|mean|average):?"


def expanded(source: Source, folder: Path = Path()) -> list[Source]:
    """The files that a pattern such as gazes/*.csv stands for, with sub-2 before sub-10."""
    if not isinstance(source, str | os.PathLike):
        return [source]
    pattern = Path(source).expanduser()
    files, part = _split(pattern, folder)
    if not re.search(r"[*?[]", str(files)) or os.path.lexists(folder / files):
        return [folder / pattern]
    found = glob.glob(str(files), root_dir=folder, recursive=True)  # noqa: PTH207
    if not found:
        raise InputError(f"No file matches {folder / pattern}.")
    found.sort(key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name))
    return [folder / (f"{name}#{part}" if part else name) for name in found]


def without_folders(sources: Iterable[Source]) -> Callable[[str], str]:
    """A function that cuts these files' paths in a text to their names, for reports to share."""
    paths = (Path(each).expanduser() for each in sources if isinstance(each, str | os.PathLike))
    names = {str(path): path.name for path in (_split(path)[0] for path in paths)}
    pattern = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)")
    return lambda text: pattern.sub(lambda match: names[match[0]], text)


def open_table(source: Source, recognised: Recognised) -> Table:
    """Read the table, and take as its header the row, with the most `recognised` column names.

    A path such as study.xlsx#gaze names one sheet or variable of a file.
    """
    if isinstance(source, pd.DataFrame):
        levels = [name for name in source.index.names if name is not None and name not in source]
        return _table("The DataFrame", source.reset_index(levels), first_row=0)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Give a path or a DataFrame to read, not a {type(source).__name__}.")
    path, part = _split(Path(source).expanduser())
    if path.suffix == ".gazedrift":
        raise InputError(
            f"{path} is a saved result, which only report and compare take. Give data."
        )
    if advice := _NOT_READ.get(path.suffix.lower()):
        raise InputError(f"{path}: {path.suffix} files cannot be read. {advice}")
    raw = open_bytes(path)
    file_type = importlib.import_module(f"gazedrift.data.file_types.{_type(raw, path)}")
    with reading(path, file_type.KIND):
        found, name = _chosen(file_type.tables(raw, path, recognised), path, part, recognised)
        cells = found.cells if found.delimiter else _as_in_text(found.cells)
        table = _table(name, cells, found.first_row)
    short = path.name + name.removeprefix(str(path))  # notes reach reports, which are shared
    notes = tuple(f"{short}: {note}" for note in found.notes)
    # Numbers that were typed as text, in a file with no delimiter, are read as in a plain CSV.
    delimiter, labels = found.delimiter or ",", found.value_labels
    table = replace(table, delimiter=delimiter, notes=notes, value_labels=labels)
    return _without_totals(_without_repeated_headers(table), short)


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Name the file in whatever a library raises on it: on damaged files, that is anything."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, KeyboardInterrupt, SystemExit):
        raise
    except MemoryError as error:
        raise LimitError(f"{path} is damaged, or too large for memory. {limits.SPLIT}") from error
    except BaseException as error:  # a panic in Rust is no Exception
        why = " ".join(str(error).split())[:200]
        if kind != "a table" and type(error) is not ValueError:
            why = f"It is damaged, incomplete or of another type ({why or type(error).__name__})."
        raise InputError(f"{path} cannot be read as {kind}. {why}") from error


def _split(path: Path, folder: Path = Path()) -> tuple[Path, str]:
    """The file, and the sheet or variable that its name ends with after a #."""
    named = re.fullmatch(r"(?i)(.+?\.(?:xls[xm]?|ods|mat|rds|rdata|rda))#(.+)", path.name)
    if named is None or os.path.lexists(folder / path):
        return path, ""
    return path.with_name(named[1]), named[2]


def _type(raw: bytes, path: Path) -> str:
    name = path.name.lower().removesuffix(".gz")
    by_content = [kind for kind, (start, _) in _TYPES.items() if re.match(start, raw)]
    by_name = [kind for kind, (_, endings) in _TYPES.items() if name.endswith(endings)]
    return [*by_content, *by_name, "delimited"][0]


def _chosen(found: list[Found], path: Path, part: str, recognised: Recognised) -> tuple[Found, str]:
    """The table that is asked for or recognised, and what messages call it."""
    if not found:
        raise InputError(f"{path} is empty.")
    if part:
        if not (named := [each for each in found if each.name.lower() == part.lower()]):
            raise unknown_name(f"table in {path} named", part, (each.name for each in found))
        return next((each for each in named if each.name == part), named[0]), f"{path}#{part}"
    if len(found) == 1:
        return found[0], str(path)
    scores = [score(each.cells, recognised) * (len(each.cells) > 0) for each in found]
    best = [each for each, points in zip(found, scores, strict=True) if points == max(scores)]
    if len(best) > 1:
        raise InputError(
            f"{path} holds the tables {listed(repr(each.name) for each in best)}. Name the one "
            f'to read after a #, as in "{path}#{best[0].name}", or give several such names.'
        )
    others = [each.name for each, points in zip(found, scores, strict=True) if points > 2]
    if others := [name for name in others if name != best[0].name]:
        note = f"read in place of {listed(others)}. To choose, name a table after the #."
        best[0] = best[0]._replace(notes=(*best[0].notes, note))
    return best[0], f"{path}#{best[0].name}"


def _as_in_text(cells: pd.DataFrame) -> pd.DataFrame:
    """Give the columns of a file with types the content that they would have in a CSV."""

    def converted(column: pd.Series) -> Any:
        if column.dtype == np.float32:  # 0.1, and not 0.10000000149
            codes, found = pd.factorize(column, use_na_sentinel=False)
            return np.asarray(found).astype(str).astype(float)[codes]
        if column.dtype == np.float64:  # R's NA is a kind of NaN on which arithmetic warns
            return column.mask(column.isna(), np.nan).array
        return column.astype(str).array if column.dtype.kind in "Mmc" else column.array

    columns = {at: converted(cells.iloc[:, at]) for at in range(cells.shape[1])}
    return pd.DataFrame(columns, copy=False).set_axis(cells.columns, axis="columns")


def _table(source: str, cells: pd.DataFrame, first_row: int) -> Table:
    """Number the rows, and drop empty rows and unnamed columns."""
    limits.require_shape(source, 0, cells.shape[1])
    headers = [re.sub(GUARDED, r"\1", str(header)).strip() for header in cells.columns]
    cells = cells.set_axis(pd.RangeIndex(first_row, first_row + len(cells)))
    named = [not re.fullmatch(r"|unnamed:_\d+", column_key(header)) for header in headers]
    keys = pd.Index(column_keys(headers), dtype=str)
    cells = cells.set_axis(keys, axis="columns").loc[:, np.array(named, bool)]
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise InputError(f"{source} has two columns named {twice!r}. Rename or remove one.")
    used = np.zeros(len(cells), bool)
    for column in cells:
        if cells[column].dtype == object and not cells[column].map(is_hashable).all():
            # Lists and the like travel along as text. An array's own text would be rounded.
            cells[column] = cells[column].map(
                lambda x: str(x.tolist() if hasattr(x, "tolist") else x)
            )
        if not used.all():
            used[~used] = filled(cells[column][~used] if used.any() else cells[column])
    return Table(source, cells[used], dict(zip(keys, headers, strict=True)))


def _without_repeated_headers(table: Table) -> Table:
    """Files that were put end to end, or appended to, repeat their header."""
    again = np.ones(len(table.cells), bool)
    for column in map(str, table.cells):
        cells = table.cells[column] if again.all() else table.cells[column][again]
        header = table.headers[column]
        again[again] = cells.isin([header, f"\N{BYTE ORDER MARK}{header}"]).to_numpy()
        if not again.any():
            return table
    return table.take(~again)


def _without_totals(table: Table, name: str) -> Table:
    """Leave out the rows at the foot of a sheet that hold a word such as Total, and numbers."""
    while len(table.cells) > 1:
        last = replace(table, cells=table.cells.iloc[-1:])
        shown = {str(key): str(cell).strip() for key, cell in last.cells.iloc[0].dropna().items()}
        (column, word), *numbers = [each for each in shown.items() if each[1]]
        if not re.fullmatch(_TOTAL, word):
            break
        codes = table.labels(column)[0]
        if np.count_nonzero(codes == codes[-1]) > 1 or any(
            re.search(r"[^\W\d_eE]", text) for _, text in numbers
        ):
            break
        note = f"{name}, row {last.cells.index[0]}: left out as a row of totals ({word})."
        table = replace(table, cells=table.cells.iloc[:-1], notes=(*table.notes, note))
    return table
