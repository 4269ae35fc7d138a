"""Opens jsPsych's JSON or CSV, of which JATOS and other servers put several end to end."""

import io
import json
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from gazedrift.data.files import open_table
from gazedrift.data.table import Table
from gazedrift.errors import InputError

RESULT = "gazedrift_result"  # a column that numbers the results in a file
DAMAGE = (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError)
_HEADER = re.compile(r'(?i)(?:^|[,;\t])[" ]*(?:trial_type|webgazer_data)[" ]*(?:[,;\t]|$)')
_SPACE = re.compile(r"[\s\ufeff]*")


def to_table(source: str, text: str) -> Table:
    """Its cells are too long and too free for the reader of tables."""
    is_json = text.lstrip().startswith(("[", "{")) or not any(map(_is_header, io.StringIO(text)))
    try:
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            cells = _from_json(text) if is_json else _from_csv(text)
    except (*DAMAGE, pd.errors.ParserWarning) as error:
        raise InputError(f"{source} is jsPsych data, but cannot be read: {error}") from error
    table = open_table(cells, len)
    cells = table.cells.set_axis(table.cells.index + (1 if is_json else 2))
    delimiter = None if is_json else _delimiter(text)
    return replace(table, source=source, cells=cells, delimiter=delimiter)


def _from_json(text: str) -> pd.DataFrame:
    rows = []
    for number, result in enumerate(_results(text)):
        if isinstance(result, dict):  # one screen, or all of them beside what holds for all
            inner = next((k for k in ("trials", "data") if isinstance(result.get(k), list)), None)
            shared = {k: v for k, v in result.items() if not isinstance(v, list | dict)}
            result = [shared | each for each in result[inner]] if inner else [result]
        for screen in result if isinstance(result, list) else ():
            rows.append({key: _cell(value) for key, value in screen.items()} | {RESULT: number})
    return pd.DataFrame(rows)


def _results(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        result, at = decoder.raw_decode(text, space.end())
        several = isinstance(result, list) and all(isinstance(each, list) for each in result)
        yield from result if several else [result]


def _cell(value: object) -> object:
    return json.dumps(value) if isinstance(value, list | dict) else value


def _from_csv(text: str) -> pd.DataFrame:
    """Each result has a header of its own, and may have other columns."""
    lines = text.replace("\ufeff", "").split("\n")
    starts = [at for at, line in enumerate(lines) if _is_header(line)]
    results = (
        "\n".join(lines[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)
    )
    tables = [
        pd.read_csv(
            io.StringIO(each), sep=_delimiter(each), dtype=object, na_filter=False, index_col=False
        )
        for each in results
    ]
    return pd.concat([each.assign(**{RESULT: i}) for i, each in enumerate(tables)])


def _is_header(line: str) -> bool:
    return '""x""' not in line and _HEADER.search(line) is not None  # samples are long to search


def _delimiter(text: str) -> str:
    header = next(filter(_is_header, io.StringIO(text)), "")
    return max(",;\t", key=header.count)
