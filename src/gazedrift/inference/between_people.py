"""Gives every parameter the terms of a formula that compare people.

People who differ in age or diagnosis may differ in any parameter. If only one is free to vary, it
takes up the differences in all the others, and its test rejects a true null.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from gazedrift.errors import listed
from gazedrift.inference.formulas import (
    MOST_LEVELS,
    VARIABLE,
    Design,
    Formula,
    Formulas,
    parse_all,
    variables_of,
)

_MOSTLY = 0.5  # the intraclass correlation from which a column compares people


class AsWritten(tuple[str, ...]):
    """Formulas that are complete, and take no further terms."""


def completed(
    formulas: Formulas,
    free: Sequence[str],
    fixed: Iterable[str],
    trials: pd.DataFrame,
    pooled: bool = True,
    varying: Collection[str] = (),
) -> dict[str, Formula]:
    """The formulas by parameter, those that were given first. One such as `d ~ 1` stays so.

    Those `varying` by person in a hierarchical model go on doing so.
    """
    given = parse_all(formulas, free, fixed)
    complete = isinstance(formulas, AsWritten) or not pooled
    if complete or not (shared := _shared_terms(given.values(), trials)):
        return given
    found = {}
    for name in dict.fromkeys([*given, *free]):
        if name not in given:
            random = ["(1 | subject)"] if name in varying else []
            found[name] = Formula.parse(f"{name} ~ {' + '.join([*shared.values(), *random])}")
            continue
        own = _terms(given[name])
        lacking = [key for key in shared if own and key not in own]
        # In front, so that "- age" takes a term out again; and interactions after their parts
        front = [own.get(key, shared[key]) for key in shared if any(key <= x for x in lacking)]
        text = f"{name} ~ {' + '.join([*front, given[name].text.partition('~')[2].strip()])}"
        found[name] = Formula.parse(text) if lacking else given[name]
    return found


def explanation(formulas: Formulas, complete: Mapping[str, Formula]) -> list[str]:
    """For the verdict, if any term was added."""
    given = {formulas.strip()} if isinstance(formulas, str) else set(map(str.strip, formulas or ()))
    if not (added := [name for name, formula in complete.items() if formula.text not in given]):
        return []
    return [
        f"Terms that compare people were given to {listed(added)} too, so that a difference in "
        f"one parameter cannot pass for a difference in another. Write '{added[0]} ~ 1' to hold "
        "one equal for all."
    ]


def compares_people(column: pd.Series, person: pd.Series) -> bool:
    """Whether it varies mostly between people, as a group does, or age over two sessions."""
    whose, people = pd.factorize(person)
    numeric = pd.api.types.is_numeric_dtype(column)
    if len(people) < 2 or not (numeric or column.nunique() <= MOST_LEVELS):
        return False
    x = column.to_frame().astype(float) if numeric else pd.get_dummies(column, dtype=float)
    within = ((x - x.groupby(whose).transform("mean")) ** 2).to_numpy().sum()
    within /= max(len(x) - len(people), 1)
    return bool(within < (1 - _MOSTLY) * np.sum(x.var()))


def within_people(formulas: Iterable[str], trials: pd.DataFrame) -> AsWritten:
    """These formulas without the terms that compare people, for a fit of each person."""
    found = []
    for formula in map(Formula.parse, formulas):
        names = variables_of(formula.fixed)
        between = {name for name in names if compares_people(trials[name], trials["subject"])}
        if kept := [x for x in _terms(formula).values() if not between & set(variables_of(x))]:
            found.append(f"{formula.parameter} ~ {' + '.join(kept)}" if between else formula.text)
    return AsWritten(found)


def _shared_terms(formulas: Iterable[Formula], trials: pd.DataFrame) -> dict[frozenset[str], str]:
    """Each term that compares people, with the lower-order terms within it."""
    shared: dict[frozenset[str], str] = {}
    for formula in formulas:
        names = [name for name in variables_of(formula.fixed) if name in trials]
        between = [name for name in names if compares_people(trials[name], trials["subject"])]
        if not between:
            continue
        Design(formula, trials)  # which names any fault in it
        terms = _terms(formula)
        comparing = [key for key, text in terms.items() if set(variables_of(text)) & set(between)]
        shared |= {key: text for key, text in terms.items() if any(key <= x for x in comparing)}
    return shared


def _terms(formula: Formula) -> dict[frozenset[str], str]:
    """The fixed terms but the intercept, each as text, by the set of what it multiplies."""
    import formulae

    if not (names := variables_of(formula.fixed)):
        return {}
    # formulae drops the backticks around a name, so it is given plain stand-ins.
    plain = re.sub(VARIABLE, lambda found: f"x{names.index(found[0].strip('`'))}", formula.fixed)

    def written(found: re.Match[str]) -> str:
        name = names[int(found[1])]
        quoted = name if name.isidentifier() else f"`{name}`"
        return f"factor({quoted})" if name in formula.factors else quoted

    terms = [term.name for term in formulae.model_description(plain).common_terms]
    parts = [
        [re.sub(r"\bx(\d+)\b", written, part) for part in term.split(":")]
        for term in terms
        if re.search(r"\bx\d", term)
    ]
    return {frozenset(each): ":".join(each) for each in parts}
