"""The ways in which MATLAB users keep a table: structs, named matrices and cell arrays."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.data import limits
from gazedrift.data.file_types import Found, Recognised, score
from gazedrift.data.file_types.grids import below_header, column
from gazedrift.data.file_types.matlab_variables import variables
from gazedrift.errors import InputError, listed

KIND = "a MAT file"
_OBJECT = 0xDD000000  # how the reference to an object begins
_OBJECTS = (
    "a MATLAB object, such as a table, a string array or a categorical, which only MATLAB can "
    "read. Use writetable(T, 'fixations.csv'), or save a struct of numbers and cellstr columns."
)


def tables(raw: bytes, path: Path, recognised: Recognised) -> list[Found]:
    objects: list[str] = []
    found = list(_within(variables(raw, path), "", recognised, objects))
    columns = {header for each in found for header in each.cells}
    for name in objects:
        if (field := name.rpartition(".")[2]) not in columns and score([field], recognised):
            raise InputError(f"{path}: {name} is {_OBJECTS}")
    if objects and all(score(each.cells, recognised) < 2 for each in found):
        raise InputError(f"{path} holds {_OBJECTS}")
    if not found:
        raise InputError(
            f"{path} holds no table with named columns. Save a struct of columns, a struct "
            "array, or a matrix beside a cell array of its columns' names."
        )
    return found


def _within(value: Any, name: str, recognised: Recognised, objects: list[str]) -> Iterator[Found]:
    """Every table in a variable. The names of what cannot be read are added to `objects`."""
    if _is_vector(value) and len(value) and all(isinstance(each, dict) for each in value):
        value = {key: [each.get(key, []) for each in value] for key in value[0]}
    if _is_object(value):
        objects.append(name)
    elif getattr(value, "ndim", 0) == 2 and value.dtype == object:
        yield below_header([list(map(_cell, row)) for row in value], name, 1, recognised)
    elif isinstance(value, dict):
        yield from _of_fields(value, name or "workspace", recognised)
        for key, part in value.items():
            inner = f"{name}.{key}" if name else key
            if getattr(part, "ndim", 0) == 2 and part.dtype.kind in "fiub":
                yield from _of_matrix(part, value, inner, recognised)
            yield from _within(part, inner, recognised, objects)


def _of_matrix(
    matrix: np.ndarray, beside: dict[str, Any], name: str, recognised: Recognised
) -> Iterator[Found]:
    lists = [each for each in beside.values() if _is_vector(each) and len(each) in matrix.shape]
    if lists := [each for each in lists if all(isinstance(cell, str) for cell in each)]:
        names = list(max(lists, key=lambda each: score(each, recognised)))
        if len(names) == matrix.shape[1] or score(names, recognised) > 1:
            cells = matrix if len(names) == matrix.shape[1] else matrix.T
            yield Found(pd.DataFrame(cells, columns=names), name)


def _of_fields(fields: dict[str, Any], name: str, recognised: Recognised) -> Iterator[Found]:
    """Vectors of one length are columns, and a single value, such as the subject, fills one."""

    def best(groups: dict[Any, list[str]], beside: list[str]) -> tuple[Any, list[str]]:
        return max(groups.items(), key=lambda g: (score(beside + g[1], recognised), len(g[1])))

    single = [key for key, value in fields.items() if np.isscalar(value)]
    by_length: dict[int, list[str]] = {}
    for key, value in fields.items():
        if _is_vector(value) and len(value):
            by_length.setdefault(len(value), []).append(key)
    if not by_length or len((longest := best(by_length, single))[1]) < 2:
        return
    length, keys = longest

    # Each element of a struct array may be a trial or a person, with vectors of its fixations.
    by_counts: dict[tuple[int, ...], list[str]] = {}
    for key in keys:
        if getattr(fields[key], "dtype", object) == np.dtype(object):
            sizes = tuple(max(len(cell), 1) if _is_vector(cell) else 1 for cell in fields[key])
            if max(sizes) > 1:
                by_counts.setdefault(sizes, []).append(key)
    flat = [key for key in keys if not any(key in group for group in by_counts.values())]
    counts, nested = best(by_counts, single + flat) if by_counts else ((), [])
    if score(single + flat + nested, recognised) == score(single + flat, recognised):
        counts, nested = (1,) * length, []

    limits.require_shape(name, sum(counts), len(single + flat + nested))
    cells = {}
    for key, value in fields.items():
        if key in single:
            cells[key] = value
        elif key in nested:
            parts = (cell if _is_vector(cell) and len(cell) else [cell] for cell in value)
            cells[key] = _column([each for part in parts for each in part])
        elif key in flat:
            cells[key] = _column(value).repeat(counts)
    odd = [key for group in by_length.values() for key in group if key not in cells]
    notes = (f"left out for having another length: {listed(odd)}.",) if odd else ()
    yield Found(pd.DataFrame(cells, range(sum(counts))), name, notes=notes)


def _column(cells: Any) -> Any:
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "fiub":
        return cells.astype(cells.dtype.newbyteorder("="))
    return column([_cell(cell) for cell in cells])


def _cell(cell: Any) -> Any:
    if isinstance(cell, np.ndarray | list | dict):
        return str(cell) if (cell.size if isinstance(cell, np.ndarray) else cell) else None
    return cell


def _is_vector(value: Any) -> bool:
    return isinstance(value, list) or (getattr(value, "ndim", 0) == 1 and not _is_object(value))


def _is_object(value: Any) -> bool:
    if isinstance(value, np.ndarray) and value.dtype == np.uint32:
        return value.size > 0 and value.flat[0] == _OBJECT
    return value is None or type(value).__name__ == "MatlabOpaque"
