"""Converts parameters between the time units that different tools use."""

import numpy as np

from gazedrift.errors import unknown_name
from gazedrift.models.protocol import Params

_MILLISECONDS = {"ms": 1.0, "10ms": 10.0, "s": 1000.0}
_POWERS = {
    **dict.fromkeys(("d", "v", "baseline", "leak", "inhibition", "collapse"), 1.0),
    **dict.fromkeys(("sigma", "sigma_option", "s"), 0.5),
    **dict.fromkeys(("theta", "lapse", "bias", "bonus", "reference", "phi", "softness"), 0.0),
    **dict.fromkeys(("gamma", "tau"), 0.0),
    "delay": -1.0,
}


def convert_units(params: Params, source: str = "ms", target: str = "ms") -> Params:
    """Express parameters per "ms" (gazedrift), "10ms" (aDDM-Toolbox) or "s" (HSSM, PyDDM).

    The bound stays at 1, so d scales with the unit and sigma with its square root.
    """
    for unit in (source, target):
        if unit not in _MILLISECONDS:
            raise unknown_name("time unit", unit, _MILLISECONDS)
    ratio = _MILLISECONDS[target] / _MILLISECONDS[source]
    converted = {}
    for name, value in params.items():
        if name not in _POWERS and not str(name).startswith("weight_"):
            raise unknown_name("parameter", name, _POWERS)
        scaled = np.asarray(value, float) * ratio ** _POWERS.get(name, 0.0)
        converted[name] = scaled if scaled.ndim else float(scaled)
    return converted
