"""How gaze shapes choice: the attentional drift-diffusion model, exact and fast."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from gazedrift import analysis as analysis
    from gazedrift import datasets as datasets
    from gazedrift import figures as figures
    from gazedrift import gaze as gaze
    from gazedrift.data.data import Data as Data
    from gazedrift.data.readers import read as read
    from gazedrift.errors import InputError as InputError
    from gazedrift.errors import LimitError as LimitError
    from gazedrift.figures.report import report as report
    from gazedrift.inference.fitting import fit as fit
    from gazedrift.inference.result import Fit as Fit
    from gazedrift.kernels.threads import set_threads as set_threads
    from gazedrift.models.addm import ADDM as ADDM
    from gazedrift.models.simulation import simulate as simulate
    from gazedrift.models.simulation import simulate_in_chunks as simulate_in_chunks
    from gazedrift.models.units import convert_units as convert_units
    from gazedrift.models.verbs import jax_loglik as jax_loglik
    from gazedrift.models.verbs import loglik as loglik
    from gazedrift.models.verbs import score as score

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "ADDM": "models.addm",
    "Data": "data.data",
    "Fit": "inference.result",
    "InputError": "errors",
    "LimitError": "errors",
    "analysis": "analysis",
    "convert_units": "models.units",
    "datasets": "datasets",
    "figures": "figures",
    "fit": "inference.fitting",
    "gaze": "gaze",
    "jax_loglik": "models.verbs",
    "loglik": "models.verbs",
    "read": "data.readers",
    "report": "figures.report",
    "score": "models.verbs",
    "set_threads": "kernels.threads",
    "simulate": "models.simulation",
    "simulate_in_chunks": "models.simulation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gazedrift' has no attribute {name!r}")
    module = import_module(f"gazedrift.{_HOMES[name]}")
    globals()[name] = module if name == _HOMES[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
