"""Gives other parameters the terms of a formula.

People who differ in age or diagnosis may differ in any parameter. If only one is free to vary, it
takes up the differences in all the others, and its test rejects a true null. So terms that compare
people are always shared. Those that compare conditions are shared where the data call for it.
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
from gazedrift.models.protocol import Search

Terms = dict[frozenset[str], str]  # each as text, by the set of what it multiplies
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
    taking_all: Collection[str] = (),
) -> dict[str, Formula]:
    """The formulas by parameter, those that were given first. One such as `d ~ 1` stays so.

    Those `varying` by person in a hierarchical model go on doing so. Those `taking_all` also get
    the terms that vary within people.
    """
    given = parse_all(formulas, free, fixed)
    if isinstance(formulas, AsWritten):
        return given
    between = _between_people(given.values(), trials) if pooled else {}
    if not (between or taking_all):
        return given
    every = _together(map(_terms, given.values()))
    found = {}
    for name in dict.fromkeys([*given, *free]):
        shared = every if name in taking_all else between
        if name not in given and not shared:
            continue
        random = ["(1 | subject)"] if name in varying else []
        if name not in given:
            found[name] = Formula.parse(f"{name} ~ {' + '.join([*shared.values(), *random])}")
            continue
        own = _terms(given[name])
        # `age` is not added to `scale(age)`: each parameter keeps its own form of a column.
        has = {_columns(key) for key in own}
        lacking = [key for key in shared if own and _columns(key) not in has]
        # In front, so that "- age" takes a term out again; and interactions after their parts
        front = [own.get(key, shared[key]) for key in shared if any(key <= x for x in lacking)]
        # A hierarchy whose people do not vary would test them as if trials were independent.
        unvarying = own and between and given[name].random is None
        parts = [*front, given[name].text.partition("~")[2].strip(), *(random if unvarying else ())]
        found[name] = Formula.parse(f"{name} ~ {' + '.join(parts)}") if parts[1:] else given[name]
    return found


def open_to_terms(
    formulas: Formulas, searches: Sequence[Search], complete: Mapping[str, Formula]
) -> list[str]:
    """The parameters that lack a term which varies within people: but no lapse, nor `d ~ 1`."""
    if isinstance(formulas, AsWritten) or not complete:
        return []
    own = {name: set(map(_columns, _terms(formula))) for name, formula in complete.items()}
    every = {key for keys in own.values() for key in keys}
    lacking = [name for name, keys in own.items() if keys and every - keys]
    lacking += [each.name for each in searches if each.name not in own and every]
    return [each.name for each in searches if each.personal and each.name in lacking]


def explanation(formulas: Formulas, complete: Mapping[str, Formula]) -> list[str]:
    """For the verdict, if any term was added."""
    given = {formulas.strip()} if isinstance(formulas, str) else set(map(str.strip, formulas or ()))
    written = {text.partition("~")[0].strip() for text in given}
    added = [name for name, formula in complete.items() if formula.text not in given]
    if not (added := sorted(added, key=written.__contains__)):
        return []
    return [
        f"The formulas' terms were given to {listed(added)} too, since they compare people or "
        "clearly move other parameters. Otherwise a difference in one parameter would pass for a "
        f"difference in another. Write '{added[0]} ~ 1' to hold one equal throughout."
    ]


def _columns_between(formula: Formula, trials: pd.DataFrame) -> set[str]:
    names = [name for name in variables_of(formula.fixed) if name in trials]
    return {name for name in names if _mostly_between(trials[name], trials["subject"])}


def _mostly_between(column: pd.Series, person: pd.Series) -> bool:
    """Whether it varies mostly between people, as a group does, or age over two sessions."""
    whose, people = pd.factorize(person)
    numeric = pd.api.types.is_numeric_dtype(column)
    if len(people) < 2 or not (numeric or column.nunique() <= MOST_LEVELS):
        return False
    x = column.to_frame().astype(float) if numeric else pd.get_dummies(column, dtype=float)
    within = ((x - x.groupby(whose).transform("mean")) ** 2).to_numpy().sum()
    within /= max(len(x) - len(people), 1)
    return bool(within < (1 - _MOSTLY) * np.sum(x.var()))


def compare_people(formulas: Iterable[Formula], trials: pd.DataFrame) -> bool:
    return any(_columns_between(formula, trials) for formula in formulas)


def within_people(formulas: Iterable[str], trials: pd.DataFrame) -> AsWritten:
    """These formulas without the terms that compare people, for a fit of each person."""
    found = []
    for formula in map(Formula.parse, formulas):
        between = _columns_between(formula, trials)
        if kept := [x for x in _terms(formula).values() if not between & set(variables_of(x))]:
            found.append(f"{formula.parameter} ~ {' + '.join(kept)}" if between else formula.text)
    return AsWritten(found)


def _between_people(formulas: Iterable[Formula], trials: pd.DataFrame) -> Terms:
    """Each term that compares people, with the lower-order terms within it."""
    shared = []
    for formula in formulas:
        if not (between := _columns_between(formula, trials)):
            continue
        Design(formula, trials)  # which names any fault in it
        terms = _terms(formula)
        comparing = [key for key, text in terms.items() if set(variables_of(text)) & between]
        shared.append({key: x for key, x in terms.items() if any(key <= y for y in comparing)})
    return _together(shared)


def _together(formulas: Iterable[Terms]) -> Terms:
    """Their terms, in the form that each set of columns has in the first that uses it."""
    found: Terms = {}
    for terms in formulas:
        known = set(map(_columns, found))
        found |= {key: text for key, text in terms.items() if _columns(key) not in known}
    return found


def _columns(term: frozenset[str]) -> frozenset[str]:
    return frozenset(variables_of(" ".join(term)))


def _terms(formula: Formula) -> Terms:
    """The fixed terms but the intercept."""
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
