"""Formulas on parameters in lme4's notation, and their columns for any trials."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats, Integers
from gazedrift.errors import InputError, listed, unknown_name

Formulas = str | Sequence[str] | None
MOST_LEVELS = 50
_FUNCTIONS = {"log": np.log, "sqrt": np.sqrt, "abs": np.abs, "exp": np.exp}
_CALLS = (*_FUNCTIONS, "scale", "center", "I")
_NAME = r"`[^`]+`|[^\W\d]\w*"
VARIABLE = rf"(?<![\w.])({_NAME})(?!\w|\s*\()"
_RANDOM = r"\(((?:[^()|]|\([^()]*\))*?)(\|\|?)([^()|]*)\)"
_EXAMPLE = "such as 'theta ~ condition + (1 | subject)'"


@dataclass(frozen=True)
class Formula:
    text: str
    parameter: str
    fixed: str
    random: str | None  # what varies by subject
    correlated: bool
    factors: frozenset[str]  # the variables that the formula itself calls categorical

    @classmethod
    def parse(cls, text: str) -> "Formula":
        if not isinstance(text, str) or text.count("~") != 1:
            raise InputError(f"A formula has a parameter, ~ and terms, {_EXAMPLE}, not {text!r}.")
        parameter, _, terms = (part.strip() for part in text.partition("~"))
        wrapped = rf"\b(?:C|factor)\(\s*({_NAME})\s*\)"
        factors = frozenset(name.strip("`") for name in re.findall(wrapped, terms))
        terms = re.sub(wrapped, r"\1", terms)
        # Only these calls and signs get through, so a formula can never run other code.
        bare = re.sub(r"`[^`]+`", "x", terms)
        for call in re.findall(r"([\w.]+)\s*\(", bare):
            if call not in _CALLS:
                raise unknown_name("function in formulas", call, (*_CALLS, "factor"))
        if odd := re.search(r"[^\w\s+\-*/:|().]|(?<!\d)\.", bare):
            raise InputError(
                f"The formula {text!r} has a {odd[0]!r}. Write a power as I(x**2), and a column "
                "with signs in its name between backticks."
            )
        groups = re.findall(_RANDOM, terms)
        if len(groups) > 1 or any(by.strip() != "subject" for _, _, by in groups):
            raise InputError(
                f"The formula {text!r} may have one random term, and only by subject. "
                "For uncorrelated effects, write (1 + condition || subject)."
            )
        fixed = re.sub(_RANDOM, "1", terms)
        if "|" in fixed or not fixed.strip():
            raise InputError(f"The formula {text!r} cannot be understood. Write one {_EXAMPLE}.")
        fixed = re.sub(rf"(^|\+)\s*({_NAME})\s*/\s*({_NAME})\s*(?=\+|$)", r"\1 \2 * \3", fixed)
        random, bars, _ = groups[0] if groups else (None, "|", "")
        return cls(text.strip(), parameter, fixed, random, bars == "|", factors)


def parse_all(formulas: Formulas, free: Iterable[str], fixed: Iterable[str]) -> dict[str, Formula]:
    if not isinstance(formulas, str | list | tuple | None):
        raise InputError(f"Give formulas as a list of texts, {_EXAMPLE}.")
    free, parsed = list(free), {}
    for formula in map(Formula.parse, [formulas] if isinstance(formulas, str) else formulas or ()):
        if formula.parameter in fixed:
            raise InputError(f"{formula.parameter} cannot both be fixed and have a formula.")
        if formula.parameter not in free:
            raise unknown_name("parameter to estimate", formula.parameter, free)
        if formula.parameter in parsed:
            raise InputError(f"{formula.parameter} has two formulas. Join their terms with +.")
        parsed[formula.parameter] = formula
    return parsed


class Design:
    """A formula with the levels and scalings of the trials that it was made for.

    A column is a factor if it is text, has two values, or stands in factor(). Any other is a
    continuous covariate.
    """

    def __init__(self, formula: Formula, trials: pd.DataFrame) -> None:
        self.formula = formula
        terms = f"{formula.fixed} {formula.random or ''}"
        self.variables, self.fixed_variables = variables_of(terms), variables_of(formula.fixed)
        computed = " ".join(re.findall(r"\w\s*\(.*?\)", terms))
        self.levels: dict[str, list[Any]] = {}
        for name in self.variables:
            column = self._column(trials, name)
            numeric = pd.api.types.is_numeric_dtype(column)
            two = column.nunique() == 2 and not re.search(rf"\b{re.escape(name)}\b", computed)
            if column.nunique() == 1:
                raise InputError(
                    f"{name} is the same in every trial, so {formula.text!r} says nothing."
                )
            if name in formula.factors or two or not numeric:
                ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
                levels = list(
                    column.drop_duplicates().sort_values()
                    if ordered or numeric
                    else sorted(column.unique(), key=str)
                )
                if len(levels) > MOST_LEVELS:
                    raise InputError(
                        f"{name} has {len(levels)} levels. A factor may have {MOST_LEVELS}."
                    )
                self.levels[name] = levels
        self.covariates = [name for name in self.variables if name not in self.levels]
        frame = self._frame(trials)
        self._makers = [self._maker(part, frame) for part in (formula.fixed, formula.random)]
        self.terms, self.random_terms = map(_terms_of, self._makers)
        if self.terms[0] != "Intercept":
            raise InputError(
                f"The formula {formula.text!r} needs its intercept. Results come for each "
                "condition anyway."
            )

    def interact(self, *names: str) -> bool:
        """Whether a fixed term has all of these factors."""
        patterns = [rf"(^|:){re.escape(name)}\[" for name in names]
        return any(all(re.search(each, term) for each in patterns) for term in self.terms)

    def codes(self, column: pd.Series, factor: str) -> Integers:
        """Each entry's place among the factor's levels, or -1."""
        levels = pd.Index(self.levels[factor], dtype=object)
        return levels.get_indexer(pd.Index(column.astype(object)))

    def columns(self, trials: pd.DataFrame) -> tuple[Floats, Floats]:
        """Those of the fixed effects, and those of the random ones."""
        frame, matrices = self._frame(trials), []
        for maker in self._makers:
            if maker is None or maker == "1":
                matrices.append(np.ones((len(frame), int(maker == "1"))))
                continue
            with np.errstate(all="ignore"):
                matrices.append(np.asarray(maker.evaluate_new_data(frame).design_matrix, float))
            if not np.isfinite(matrices[-1]).all():
                raise InputError(f"The formula {self.formula.text!r} gives some trials no number.")
        return matrices[0], matrices[1]

    def _maker(self, terms: str | None, frame: pd.DataFrame) -> Any:
        if terms is None or re.fullmatch(r"[1+\s]*1\s*", terms):
            return terms and "1"
        import formulae

        try:
            with np.errstate(all="ignore"):
                made = formulae.design_matrices(terms, frame, "pass", extra_namespace=_FUNCTIONS)
            made.common.as_dataframe()
        except Exception as error:  # formulae has no base class for its errors
            raise InputError(
                f"The formula {self.formula.text!r} cannot be understood ({error}). "
                f"Join columns with +, : and *, {_EXAMPLE}."
            ) from error
        return made.common

    def _column(self, trials: pd.DataFrame, name: str) -> pd.Series:
        if name not in trials:
            raise unknown_name("column of the trials", name, map(str, trials))
        if trials[name].isna().all():
            raise InputError(f"The column {name} is empty, so no formula can use it.")
        if trials[name].isna().any():
            raise InputError(
                f"{trials[name].isna().sum()} of the trials have no {name}. Fill it in, or leave "
                f"them out: in Python, with data.select(data.trials[{name!r}].notna())."
            )
        return trials[name]

    def _frame(self, trials: pd.DataFrame) -> pd.DataFrame:
        frame = pd.DataFrame(index=range(len(trials)))
        for name in self.variables:
            column = self._column(trials, name)
            if name not in self.levels:
                frame[name] = column.to_numpy(float)
                continue
            codes = self.codes(column, name)
            if (codes < 0).any():
                raise InputError(
                    f"{name} has the level {column.iloc[codes.argmin()]!r}, but was fitted with "
                    f"{listed(self.levels[name])}."
                )
            names = pd.Index([str(level) for level in self.levels[name]], dtype=object)
            frame[name] = pd.Categorical.from_codes(codes, names, ordered=True)
        return frame


def factors_of(designs: Iterable[Design]) -> list[str]:
    return list(dict.fromkeys(name for design in designs for name in design.levels))


def _terms_of(maker: Any) -> list[str]:
    if maker is None:
        return []
    return ["Intercept"] if maker == "1" else list(maker.as_dataframe().columns)


def variables_of(terms: str) -> list[str]:
    return list(dict.fromkeys(name.strip("`") for name in re.findall(VARIABLE, terms)))


def independent_columns(x: Floats) -> list[int]:
    """Leaves out each column that the earlier ones imply."""
    scaled = np.asarray(np.linalg.qr(x / (np.linalg.norm(x, axis=0) + 1e-300), mode="r"))
    kept: list[int] = []
    for column in range(x.shape[1]):
        if np.linalg.matrix_rank(scaled[:, [*kept, column]], tol=1e-9) > len(kept):
            kept.append(column)
    return kept


def standardising(x: Floats) -> Floats:
    """[term, coefficient], for independent columns of mean 0 and SD 1 after the intercept.

    An indicator keeps its size, so that its coefficient is still a difference between levels.
    """
    kept = independent_columns(x)
    size = np.where(np.isin(x[:, kept], (0, 1)).all(axis=0), 1, x[:, kept].std(axis=0))
    to_terms = np.zeros((x.shape[1], len(kept)))
    to_terms[kept, np.arange(len(kept))] = 1 / size
    to_terms[0, 1:] = -x[:, kept[1:]].mean(axis=0) / size[1:]
    return to_terms
