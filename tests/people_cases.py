"""Simulated studies of people who differ."""

import numpy as np
import pandas as pd

import gazedrift as gd

TYPICAL = {"d": 3e-4, "sigma": 0.025, "theta": 0.4, "lapse": 0.0}


def study(people=6, trials=60, options=2, seed=1, theta_sd=0.0, **params):
    """Conditions a and b alternate."""
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 9, (people * trials, options))
    design = pd.DataFrame(values, columns=[f"value_{name}" for name in "xyz"[:options]]).assign(
        subject=np.repeat(np.arange(people), trials),
        condition=np.tile(["a", "b"], people * trials // 2),
        load=rng.normal(size=people * trials),
    )
    params = TYPICAL | params
    params["theta"] = params["theta"] + np.repeat(rng.normal(0, theta_sd, people), trials)
    gaze = gd.gaze.Stated(duration=[200, 350, 500, 700])
    return gd.simulate(gd.ADDM(), design, params, seed=seed, gaze=gaze, non_decision=300)
