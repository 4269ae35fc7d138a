"""Arithmetic and conditions on a table's columns. The text is parsed, and never run as code."""

import ast
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from gazedrift.arrays import Booleans, Floats
from gazedrift.data.table import Table, column_key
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

    def holds(self, doubtful: Booleans, unknown: Collection[str]) -> Booleans:
        """Which rows the condition allows. The `doubtful` ones cannot fail by `unknown` columns."""
        tree, allowed = self._tree(), np.ones(len(self.table.cells), bool)
        both = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)
        for part in tree.values if isinstance(tree, ast.BoolOp) and both else [tree]:
            names = (node for node in ast.walk(part) if isinstance(node, ast.Name | ast.Attribute))
            excused = doubtful & any(column_key(ast.unparse(name)) in unknown for name in names)
            with np.errstate(all="ignore"):
                allowed &= self._truth(part) | excused
        return allowed

    @property
    def _entry(self) -> str:
        return f"{self.key} = {self.text!r}"

    def _error(self, problem: str) -> InputError:
        return InputError(f"In {self.origin}, {self._entry} {problem}.")

    def _tree(self) -> ast.expr:
        if len(self.text) > _LONGEST:
            raise InputError(f"In {self.origin}, {self.key} has over {_LONGEST} characters.")
        try:
            return ast.parse(" ".join(self.text.split()), mode="eval").body
        except (SyntaxError, ValueError, MemoryError):
            raise self._error(
                f"is neither a column of {self.table.source} nor arithmetic. In arithmetic, write "
                "_ for a space in a column's name, and == to compare"
            ) from None

    def _column(self, node: ast.expr) -> str:
        """The column that a name stands for. It may have dots, as PsychoPy's key_resp.rt does."""
        name = ast.unparse(node)
        if not self.table.has(column_key(name)):
            raise self.table.lacks(name, f"for {self._entry}")
        return column_key(name)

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
                return self._call(column_key(name), arguments)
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
            case ast.Name() | ast.Attribute(), ast.Constant(str() | bool() as text):
                codes, names = self.table.labels(self._column(left))
                wanted = {column_key(text), str(int(text)) if isinstance(text, bool) else None}
                return np.array([column_key(name) in wanted for name in names])[codes]
        return np.equal(self._value(left), self._value(right))
