"""The study again, simulated from a fit or from draws of a posterior."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gazedrift.inference.posterior import Posterior
from gazedrift.inference.result import Fit
from gazedrift.models.simulation import simulate, simulate_in_chunks

Result = Fit | Posterior


def replicas(result: Result, repeats: int, seed: int, gaze: Any = None) -> Iterator[Any]:
    """Data that hold the study's trials once or several times over, in their order."""
    model, data = result.model, result.data
    if isinstance(result, Fit):
        yield from simulate_in_chunks(model, data, result.params, repeats, seed, gaze=gaze)
        return
    rng = np.random.default_rng(seed)
    for draw, own in rng.integers([result.size, 2**32], size=(repeats, 2)).tolist():
        yield simulate(model, data, result.params_for(data, draw), seed=own, gaze=gaze)
