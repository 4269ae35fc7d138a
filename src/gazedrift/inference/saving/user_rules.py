"""A user's rules in saved results and checkpoints, which hold none of their code."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.errors import InputError, listed
from gazedrift.models.diffusion import process_on_host
from gazedrift.models.links import Link
from gazedrift.models.protocol import Checked, Search
from gazedrift.models.rules import Free, Rule, rule

Function = Callable[..., Any]
_ROLES = ("value", "attention")


@dataclass(frozen=True)
class Absent:
    """Stands for a function that `load` was not given."""

    name: str
    record: dict[str, Any] = field(compare=False)  # kept, so that the result can be saved again

    @property
    def __name__(self) -> str:
        return self.name

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"This needs your function {self.name}, and saved results hold no code. Give it again, "
            f"as in gazedrift.load(path, rules=[{self.name}]), or on the command line as in "
            f"--value rules.py:{self.name} (or --attention)."
        )


@dataclass(frozen=True)
class _Outline:
    """As much of a likelihood as a posterior needs to make its tables."""

    found: list[Search]
    unusable: pd.Series
    loglik: Absent

    def searches(self, fixed: Checked) -> list[Search]:
        return self.found


def rules_of(result: Any) -> dict[str, Rule]:
    settings = {role: getattr(getattr(result, "model", None), role, None) for role in _ROLES}
    return {role: each for role, each in settings.items() if isinstance(each, Rule)}


def parts(saved: Rule) -> dict[str, Any]:
    own = [list(free) for free in saved.own]
    return {"name": saved.name, "arguments": list(saved.arguments), "own": own}


def without_code(record: dict[str, Any], name: str, arguments: list[str], own: list[Any]) -> Rule:
    return Rule(Absent(name, record), tuple(arguments), tuple(Free(*free) for free in own))


def record_of(result: Any) -> dict[str, Any]:
    """What the rules gave: enough to print the result without them, and to know them again."""
    rules = rules_of(result).values()
    for each in rules:
        if isinstance(each.function, Absent):
            return each.function.record
    if not rules:
        return {}
    likelihood = result.model.likelihood(result.data)
    searches = likelihood.searches({name: np.asarray(x) for name, x in result.fixed.items()})
    return {
        "drifts": _drifts(result),
        "searches": [vars(each) | {"link": list(each.link)} for each in searches],
        "unusable": likelihood.unusable,
    }


def outlined(result: Any) -> Any:
    """A loaded result that can make its tables without its rules."""
    absent = [each.function for each in rules_of(result).values()]
    if not absent or not isinstance(absent[0], Absent):
        return result
    # Both need the storage, and so this module.
    from gazedrift.inference.bayes.hierarchy import Hierarchy
    from gazedrift.inference.bayes.posterior import Posterior

    if isinstance(result, Posterior):
        record = absent[0].record
        searches = [Search(**each | {"link": Link(*each["link"])}) for each in record["searches"]]
        outline: Any = _Outline(searches, record["unusable"], absent[0])
        fixed = {name: np.asarray(x) for name, x in result.fixed.items()}
        vars(result)["hierarchy"] = Hierarchy(outline, result.data, result.formulas, fixed)
    return result


def restored(result: Any, given: Iterable[Function] | Function) -> Any:
    """A loaded result with these functions in its model."""
    functions, saved = [given] if callable(given) else list(given), rules_of(result)
    if not all(map(callable, functions)):
        raise InputError(f"rules takes functions or rules, as in [utility], not {given!r:.60}.")
    if not (saved and functions):
        return result
    record = record_of(result)
    found = {role: _matching(each, functions) for role, each in saved.items()}
    result = replace(result, model=replace(result.model, **found))
    scale = np.abs(record["drifts"]).max()
    if not np.allclose(_drifts(result), record["drifts"], rtol=0, atol=1e-7 * scale):
        names = listed((each.name for each in saved.values()), "or")
        raise InputError(
            f"{names} is not the function that was fitted: at the estimates it gives other "
            "drifts. Give the original, or fit again."
        )
    return result


def _drifts(result: Any) -> Floats:
    """One number per trial, which any change in its drift table would move."""
    model, data = result.model, result.data
    inputs = model.view(data, data.arrays).inputs
    params = {name: np.asarray(x) for name, x in result.params.items()}
    drift = process_on_host(model, params, inputs).drift.reshape(len(data.trials), -1)
    return np.asarray(drift @ np.sqrt(2 + np.arange(drift.shape[1])))


def _matching(saved: Rule, functions: list[Function]) -> Rule:
    own = {free.name: free[1:] for free in saved.own}
    for each in functions:
        with suppress(InputError):
            made = each if isinstance(each, Rule) else rule(each, **own)
            if made.name == saved.name and set(made.arguments) == set(saved.arguments):
                return replace(saved, function=made.function, digest=made.digest)
    raise InputError(
        f"The saved model needs the function {saved.name}({', '.join(saved.arguments)}), and none "
        "of the given rules has that name and those arguments."
    )
