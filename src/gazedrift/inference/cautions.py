"""What could make a result wrong however well its search went: all that `check` would say."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Booleans
from gazedrift.checking.signs import Sign, signs
from gazedrift.data import screening
from gazedrift.data.data import Data
from gazedrift.data.recording import Recording
from gazedrift.errors import announce
from gazedrift.models.fitted_values import has_own_values, revaluing
from gazedrift.models.protocol import Checked, Model, Params

_MISREAD = "Settle this before you rely on any estimate."
_MOST_CONDITIONS = 8  # that are also checked one by one
_OF_THE_MODEL = ("value scale", "unused option", "undetermined")  # which has its own words
_OF_VALUES = ("reversed values", "reversed choice or values", "chance")


class Cautions(NamedTuple):
    grave: list[str]  # that make the estimates meaningless
    others: list[str]


def cautions(
    model: Model,
    data: Recording,
    fixed: Checked,
    conditions: Sequence[str] = (),
    counted: Booleans | None = None,
    check: bool = True,
    params: Params | None = None,
) -> Cautions:
    """They are logged at once, since a fit of misread data can take very long.

    A model with values of its own is judged by those, once there are `params` to give them.
    """
    own, found = model.cautions(data, fixed), list[Sign]()
    if check and isinstance(data, Data):
        skipped: tuple[str, ...] = _OF_THE_MODEL
        if params is not None:
            data = revaluing(model, data, params)(data)
        elif has_own_values(model):
            skipped += _OF_VALUES
        data = data if counted is None or counted.all() else data.select(counted)
        found = [sign for sign in _signs(data, conditions) if sign.kind not in skipped]
    grave = [f"{_MISREAD} {sign.message}" for sign in found if sign.grave]
    announce((*grave, *own))
    return Cautions(grave, [*(sign.message for sign in found if not sign.grave), *own])


def misread(lines: Iterable[str]) -> list[str]:
    """The grave cautions among a verdict's lines, to be shown before any number."""
    return [line for line in lines if line.startswith(_MISREAD)]


def _signs(data: Data, conditions: Sequence[str]) -> list[Sign]:
    """A reversal in one condition, as where the fewest are to be chosen, can cancel in all."""
    known = data.arrays.derived  # for the next fit of these data, unless they are edited
    if signs not in known:
        known[signs] = signs(data, screening.people(data))
    whole, found = known[signs], []
    explained = any(sign.kind.startswith("reversed") for sign in whole)
    for column in () if explained else conditions:
        levels = data.trials.groupby(column, observed=True).indices
        for level, rows in levels.items() if len(levels) <= _MOST_CONDITIONS else ():
            part = data.select(np.isin(np.arange(len(data.trials)), rows))
            found += [
                sign._replace(message=f"With {column} = {level}: {sign.message}")
                for sign in signs(part, screening.people(part))
                if sign.kind.startswith("reversed") and not sign.people
            ]
    return [*found, *(sign for sign in whole if not (found and sign.kind == "chance"))]
