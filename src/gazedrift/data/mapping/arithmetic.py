"""Arithmetic and conditions on a table's columns. The text is parsed, and never run as code."""

import ast
import keyword
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from gazedrift.arrays import Booleans, Floats
from gazedrift.data.table import Table, as_label, column_key
from gazedrift.errors import InputError, listed, unknown_name

Lookup = Callable[[Table, str], Floats]  # from a column of items to their ratings
_OPERATORS: dict[type, Any] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.Mod: np.mod, ast.FloorDiv: np.floor_divide,
    ast.USub: np.negative, ast.UAdd: np.positive,
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.And: np.logical_and, ast.Or: np.logical_or,
}  # fmt: skip
_OF_ONE = {"abs": np.abs, "sqrt": np.sqrt, "log": np.log, "exp": np.exp}
_OF_SEVERAL: dict[str, Any] = {"min": np.min, "max": np.max, "mean": np.mean}
_LONGEST = 500  # characters, which also bounds the depth of recursion
_OWN_WORDS = ("and", "or", "not", "in", "true", "false")


def with_names_replaced(text: str, names: Collection[str], by: Callable[[str], str]) -> str:
    """Replace each of these names, and any name in backticks, where it is not within quotes."""
    spelt = {column_key(name): name for name in names}
    patterns = (
        r"[\s_]+".join(map(re.escape, re.split(r"[\s_]+", name)))
        for name in sorted(names, key=len, reverse=True)
    )
    whole = rf"(?<![\w.])(?:{'|'.join(patterns) or '(?!)'})(?![\w.[])"
    others = r"""'[^']*'|"[^"]*"|[\w.]+(?:\[\w+\])?"""

    def replaced(match: re.Match[str]) -> str:
        if match[1] is not None:
            return by(match[1])
        if match[2] is None:
            return match[0]
        return by(match[2] if match[2] in names else spelt.get(column_key(match[2]), match[2]))

    return re.sub(rf"(?i)`([^`]*)`|({whole})|{others}", replaced, text)


def _is_odd(header: str) -> bool:
    """Whether it is a name that Python's parser would not take as one, such as Running[Trial]."""
    plain = all(part.isidentifier() and not keyword.iskeyword(part) for part in header.split("."))
    return not plain and any(map(str.isalpha, header)) and header.lower() not in _OWN_WORDS


@dataclass(frozen=True, eq=False)
class Formula:
    """One entry of a mapping, `key = text`, on one table."""

    table: Table
    key: str
    text: str
    lookups: Mapping[str, Lookup] = field(default_factory=dict)
    origin: str = "the mapping"  # for messages
    _used: list[tuple[str, Floats]] = field(default_factory=list)

    def numbers(self) -> Floats:
        """The result for each row, which is NaN where a cell that it needs is empty."""
        with np.errstate(all="ignore"):
            result = np.full(len(self.table.cells), self._value(self._tree()), float)
        empty = np.isnan([cells for _, cells in self._used]).any(axis=0)
        if (undefined := ~np.isfinite(result) & ~empty).any():
            if not self._used:
                raise self._error("is not a finite number")
            self.table.fail(undefined, self._used[0][0], f"leaves {self._entry} undefined.")
        return np.where(empty, np.nan, result)

    def holds(self, doubtful: Booleans | bool = False, unknown: Collection[str] = ()) -> Booleans:
        """Which rows the condition allows. The `doubtful` ones cannot fail by `unknown` columns."""
        allowed, waiting = np.ones(len(self.table.cells), bool), self._parts()
        while waiting:
            allowed, failed = self._narrowed(allowed, waiting, doubtful, unknown)
            if len(failed) == len(waiting):
                raise next(iter(failed.values()))
            waiting = list(failed)  # the cells at fault may be in rows that are now left out
        return allowed

    def may_hold(self) -> Booleans:
        """Which rows the condition allows, as far as this table can tell without any other."""
        allowed, waiting = np.ones(len(self.table.cells), bool), self._parts()
        while True:
            allowed, failed = self._narrowed(allowed, waiting)
            if len(failed) == len(waiting):
                return allowed
            waiting = list(failed)

    def _parts(self) -> list[ast.expr]:
        """The conditions that `and` joins."""
        tree = self._tree()
        both = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)
        return tree.values if isinstance(tree, ast.BoolOp) and both else [tree]

    def _narrowed(
        self,
        allowed: Booleans,
        parts: list[ast.expr],
        doubtful: Booleans | bool = False,
        unknown: Collection[str] = (),
    ) -> tuple[Booleans, dict[ast.expr, InputError]]:
        """The allowed rows that meet these parts too, and the parts that could not be judged."""
        within = self if allowed.all() else replace(self, table=self.table.take(allowed))
        narrowed, failed = allowed.copy(), {}
        for part in parts:
            names = (node for node in ast.walk(part) if isinstance(node, ast.Name | ast.Attribute))
            excused = allowed & doubtful & any(self._key(name) in unknown for name in names)
            try:
                with np.errstate(all="ignore"):
                    narrowed[allowed] &= within._truth(part) | excused[allowed]
            except InputError as error:
                failed[part] = error
        return narrowed, failed

    @property
    def _entry(self) -> str:
        return f"{self.key} = {self.text!r}"

    def _error(self, problem: str) -> InputError:
        return InputError(f"In {self.origin}, {self._entry} {problem}.")

    def _tree(self) -> ast.expr:
        if len(self.text) > _LONGEST:
            raise InputError(f"In {self.origin}, {self.key} has over {_LONGEST} characters.")
        names: dict[str, str] = {}

        def stand_in(name: str) -> str:
            names[word := f"__column_{len(names)}__"] = name
            return f" {word} "

        words = column_key(self.text)
        odd = [name for name in self.table.written() if column_key(name) in words and _is_odd(name)]
        text = with_names_replaced(self.text, odd, stand_in)
        try:
            tree = ast.parse(" ".join(text.split()), mode="eval").body
        except (SyntaxError, ValueError, MemoryError):
            raise self._error(
                f"is neither a column of {self.table.source} nor arithmetic. In arithmetic, write "
                "a column's name as its header has it, or in `backticks`, and == to compare"
            ) from None
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = names.get(node.id, node.id)
        return tree

    def _key(self, node: ast.expr) -> str:
        return self.table.key(ast.unparse(node))

    def _column(self, node: ast.expr) -> str:
        """The column that a name stands for. It may have dots, as PsychoPy's key_resp.rt does."""
        if not self.table.has(self._key(node)):
            raise self.table.lacks(ast.unparse(node), f"for {self._entry}")
        return self._key(node)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return np.float64(str(number + 0))  # by way of text, a huge integer is inf
            case ast.Name() | ast.Attribute():
                column = self._column(node)
                return self._use(column, self.table.numbers(column))
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](self._value(operand))
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](self._value(left), self._value(right))
            case ast.Call(ast.Name(name), arguments, []) if arguments:
                return self._call(name if name in self.lookups else column_key(name), arguments)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return self._truth(node) * 1.0
        raise self._error(
            f"has {ast.unparse(node)}, but may have only columns, numbers, + - * / ** // %, "
            f"comparisons, and {listed([*_OF_ONE, *_OF_SEVERAL])}"
        )

    def _use(self, column: str, values: Floats) -> Floats:
        self._used.append((column, values))
        return values

    def _call(self, name: str, arguments: list[ast.expr]) -> Any:
        if name in _OF_SEVERAL and len(arguments) > 1:
            return _OF_SEVERAL[name](np.broadcast_arrays(*map(self._value, arguments)), axis=0)
        if name in self.lookups and len(arguments) == 1:
            column = self._column(arguments[0])
            return self._use(column, self.lookups[name](self.table, column))
        if name in _OF_ONE and len(arguments) == 1:
            return _OF_ONE[name](self._value(arguments[0]))
        known = [*self.lookups, *_OF_ONE, *_OF_SEVERAL]
        if name in known:
            count = "two or more arguments" if name in _OF_SEVERAL else "one argument"
            raise self._error(f"must give {name} {count}")
        raise unknown_name(f"function or column of ratings, for {self._entry}, named", name, known)

    def _truth(self, node: ast.expr) -> Any:
        match node:
            case ast.BoolOp(operator, parts):
                return reduce(_OPERATORS[type(operator)], map(self._truth, parts))
            case ast.UnaryOp(ast.Not(), operand):
                return ~self._truth(operand)
            case ast.Compare(left, operators, others):
                each = map(self._compare, [left, *others], operators, others)
                return reduce(np.logical_and, each)
        raise self._error(f"needs a comparison, such as {ast.unparse(node)} == 1")

    def _compare(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Any:
        match operator, right:
            case ast.Eq() | ast.NotEq(), _:
                equal = self._equal(left, right)
            case ast.In() | ast.NotIn(), ast.Tuple(members) | ast.List(members) if members:
                equal = reduce(np.logical_or, (self._equal(left, each) for each in members))
            case _ if type(operator) in _OPERATORS:
                return _OPERATORS[type(operator)](self._value(left), self._value(right))
            case _:
                raise self._error("may compare only with == != < <= > >=, or in [1, 2]")
        return ~equal if isinstance(operator, ast.NotEq | ast.NotIn) else equal

    def _equal(self, left: ast.expr, right: ast.expr) -> Any:
        match left, right:
            case ast.Constant(str()), ast.Name() | ast.Attribute():
                return self._equal(right, left)
            case ast.Name() | ast.Attribute(), ast.Constant(str() | bool() as text):
                codes, names = self.table.labels(self._column(left))
                wanted = {
                    column_key(as_label(text)),
                    str(int(text)) if isinstance(text, bool) else None,
                }
                return np.array([column_key(name) in wanted for name in names])[codes]
        return np.equal(self._value(left), self._value(right))
