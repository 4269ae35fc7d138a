"""Converts parameters between the time units that different tools use."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from gazedrift.errors import InputError, listed, unknown_name
from gazedrift.models.addm import ADDM
from gazedrift.models.glam import GLAM
from gazedrift.models.protocol import Model, Params
from gazedrift.models.verbs import require_model
from gazedrift.two_step.hybrid import Hybrid
from gazedrift.two_step.joint import HybridADDM

_MILLISECONDS = {"ms": 1.0, "10ms": 10.0, "s": 1000.0}
_GIVE_MODEL = "Give its model too, as in convert_units(fit.params, target='s', model=fit.model)."


def convert_units(
    params: Params, source: str = "ms", target: str = "ms", *, model: Model | None = None
) -> Params:
    """Express parameters per "ms" (gazedrift), "10ms" (aDDM-Toolbox) or "s" (HSSM, PyDDM).

    The bound stays at 1, so d scales with the unit and sigma with its square root. The parameters
    of a rule and of learning have no unit of time.

    Args:
        params: Each a number, or an array.
        source: The unit that they have.
        target: The unit to give them.
        model: The one that they belong to. Needed only if their names do not tell.
    """
    for unit in (source, target):
        if unit not in _MILLISECONDS:
            raise unknown_name("time unit", unit, _MILLISECONDS)
    ratio = _MILLISECONDS[target] / _MILLISECONDS[source]
    powers = _powers_by_names(list(params.keys())) if model is None else _powers(model)
    converted = {}
    for name, value in params.items():
        if name not in powers:
            raise unknown_name("parameter", name, powers)
        scaled = np.asarray(value, float) * ratio ** powers[name]
        converted[name] = scaled if scaled.ndim else float(scaled)
    return converted


def _powers(model: Any) -> dict[str, float]:
    require_model(model)
    return {name: domain.per_time for name, domain in model.domains.items()}


def _powers_by_names(names: Collection[str]) -> Mapping[str, float]:
    """Those of the built-in models that have all of these parameters, if they agree."""
    weights = {name: 0.0 for name in names if str(name).startswith("weight_")}
    general = ADDM(attention="both", value="referenced", attributes=("a", "b"), delay=True)
    addm = weights | _powers(general) | _powers(ADDM(stopping="lca"))
    addm |= _powers(ADDM(stopping="msprt", collapse=True))
    families = [addm, _powers(GLAM())]
    families += [_powers(kind(per_stage=x)) for kind in (Hybrid, HybridADDM) for x in (False, True)]
    known = {name: 0.0 for family in families for name in family}
    fitting = [family for family in families if family.keys() >= set(names)]
    is_addm = "d" in names and bool({"sigma", "sigma_option"} & set(names))
    for name in (name for name in names if name not in known):
        if not is_addm or get_close_matches(str(name).lower(), addm, cutoff=0.75):  # misspelt?
            raise InputError(f"{unknown_name('parameter', name, known)} {_GIVE_MODEL}")
    if is_addm:
        return dict.fromkeys(names, 0.0) | addm  # what else it has belongs to rules or to learning
    if len(set(names) & {"v", "s", "gamma", "tau"}) == 1:  # too little to tell GLAM from a rule
        fitting.append(dict.fromkeys(names, 0.0) | addm)
    differing = [name for name in names if len({family[name] for family in fitting}) != 1]
    if differing:
        raise InputError(f"The unit of {listed(differing)} depends on the model. {_GIVE_MODEL}")
    return fitting[0]
