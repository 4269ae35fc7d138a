"""Gives one table the native columns that a mapping describes."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gazedrift.data.data import TRIAL_KEYS, VALUE, value_columns
from gazedrift.data.mapping.arithmetic import Formula, Lookup
from gazedrift.data.mapping.settings import COLUMNS, KEYS, OPTION, ColumnMapping
from gazedrift.data.table import MISSING, Table, column_key
from gazedrift.errors import InputError, listed, unknown_name


def with_keys(table: Table, mapping: ColumnMapping, keys: Sequence[str], needed: int) -> Table:
    """Name the columns by which tables are joined. The first `needed` must be there."""
    found = {key: next(filter(table.has, map(table.key, mapping.names(key))), None) for key in keys}
    for key in keys[:needed]:
        if found[key] is None:
            raise table.lacks(mapping.spellings(key)[0], f"for the mapping's key {key}")
    result = table
    for key, column in found.items():
        if column is not None:
            result = result.copied(column, key, table)
    return result.renamed({}, drop=[old for old in found.values() if old and old not in keys])


def mapped(table: Table, mapping: ColumnMapping, lookups: Mapping[str, Lookup]) -> Table:
    """Define and decode the columns other than subject, trial and block."""
    options = _options(table, mapping)
    definitions = {
        key: text for key, text in mapping.entries.items() if key in COLUMNS[len(TRIAL_KEYS) :]
    } | _of_each_option(table, mapping, options)
    # A formula sees the file's own columns first, so that two of them can be swapped.
    result, visible, renamed = table, table, set()
    for name, text in definitions.items():
        if _is_column(visible, text):
            column = visible.key(text)
            result = result.copied(column, name, visible)
            renamed.add(column)
            if column != name == column_key(column) and table.has(name):  # RT in the place of rt
                result = result.copied(name, f"other_{name}", table)
        else:
            result = result.derived(name, Formula(visible, name, text, lookups).numbers(), text)
        if not table.has(column_key(name)):
            visible = visible.copied(column_key(name), name, result)
    defined = set(map(column_key, definitions))
    result = result.renamed({}, drop=list(renamed - defined))
    for column in set(value_columns(result.cells)) - defined:  # no option, so not to look like one
        result = result.copied(column, f"other_{column}").renamed({}, drop=[column])
    values = [column_key(VALUE + option) for option in options]
    result = result.reordered([*values, *(name for name in result.cells if name not in values)])
    for column in ("choice", "gaze"):
        if (codes := mapping.codes(column)) and result.has(column):
            result = _decoded(result, column, codes, options)
    return result.in_order_of("fix_num") if "fix_num" in definitions else result


def _is_column(table: Table, text: str) -> bool:
    """Headers are compared without their dashes, but "end - start" is not the column end_start."""
    key = table.key(text)
    return table.has(key) and ("-" not in text or "-" in table.headers.get(key, key))


def _options(table: Table, mapping: ColumnMapping) -> list[str]:
    """The options' names: as listed, or else as the keys for values or the columns have them."""
    if "options" in mapping.entries:
        return list(mapping.entries["options"])
    entries = mapping.of_options
    named = [key.removeprefix(VALUE) for key in entries if key.startswith(VALUE)]
    patterns = [VALUE + OPTION]
    if "value" in entries:
        patterns = [text for text in entries.values() if OPTION in text]
    elif len(named) > 1:
        return named
    found = next(filter(None, (_filling(table, pattern) for pattern in patterns)), [])
    coded = [(mapping.codes(column) or {}).values() for column in ("choice", "gaze")]
    meant = {column_key(name.partition("/")[0]) for names in coded for name in names}
    if len(narrowed := [name for name in found if column_key(name) in meant]) > 1 and all(coded):
        found = narrowed  # item_count is then no option
    if "value" in entries and not found:
        raise InputError(
            f"{table.source} has no columns that fit {patterns[0]!r} in the mapping. "
            f"It has {listed(table.written(), most=25)}."
        )
    return list({column_key(name): name for name in (*found, *named)}.values())


def _filling(table: Table, text: str) -> list[str]:
    """The names that make a column of `text`, or of a word in it, in the place of {option}."""
    for word in (text, *re.findall(rf"[\w.]*{re.escape(OPTION)}[\w.]*", text)):
        before, _, after = column_key(word).partition(OPTION)
        pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
        names = []
        for key in map(str, table.cells):
            if (match := pattern.fullmatch(key)) and _is_column(
                table, word.replace(OPTION, match[1])
            ):
                header = table.headers.get(key, key)[match.start(1) : match.end(1)]
                names.append(header if column_key(header) == match[1] else match[1])
        if names:
            return names
    return []


def _of_each_option(table: Table, mapping: ColumnMapping, options: list[str]) -> dict[str, str]:
    definitions: dict[str, str] = {}
    for key, text in mapping.of_options.items():
        if OPTION in text and not key.startswith(VALUE):
            each = {f"{key}_{name}": text.replace(OPTION, name) for name in options}
            definitions |= {name: definitions.get(name, each[name]) for name in each}
        elif any(column_key(key).endswith(f"_{column_key(name)}") for name in options):
            definitions[key] = text
        else:
            raise unknown_name(
                "key in a mapping named", key, [*KEYS, *(VALUE + o for o in options)]
            )
    for name in (VALUE + option for option in options):
        if column_key(name) in map(column_key, definitions):
            continue
        if not table.has(column_key(name)):
            raise table.lacks(name, "and no key in the mapping for the value")
        definitions[name] = name
    return definitions


def _decoded(table: Table, column: str, meanings: dict[str, str], options: list[str]) -> Table:
    """Translate codes into options, and "left/top" into an option and an attribute."""
    known = {"", *map(column_key, options)}
    regions = {
        code: (name, "")
        if column_key(name) in known or column != "gaze"
        else name.partition("/")[::2]
        for code, name in meanings.items()
    }
    for option, _ in regions.values():
        if options and column_key(option) not in known:
            raise unknown_name(f"option, for {column}_codes, named", option, options)
    regions = dict.fromkeys(MISSING, ("", "")) | regions
    codes, names = table.labels(column)
    found = [regions.get(column_key(name), regions.get("other")) for name in names]
    table.require(
        np.array([region is not None for region in found])[codes],
        column,
        f'is not in {column}_codes, which has {listed(meanings)}. Add it, with "" if it means '
        'none, or add other = "".',
    )
    decoded, attribute = (pd.Categorical([r[i] if r else "" for r in found]) for i in (0, 1))
    table = table.with_column(column, decoded.take(codes))
    if any(part for _, part in regions.values()):
        table = table.derived("attribute", attribute.take(codes), "gaze_codes")
    return table
