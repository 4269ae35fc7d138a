"""Simulated people who differ, in two conditions."""

import numpy as np
import pandas as pd

import gazedrift as gd


def people_who_differ(people, trials, spread=1.0, effect=0.0, options=2, seed=0):
    """`effect` is how much higher theta is in the condition "late"."""
    rng = np.random.default_rng(seed)
    design = pd.DataFrame(rng.integers(1, 11, (people * trials, options))).add_prefix("value_")
    design["subject"] = np.repeat(np.arange(people), trials)
    design["half"] = np.resize(["early", "late"], len(design))
    design["x"] = rng.normal(50, 10, len(design))
    own = spread * rng.normal(size=(3, people))[:, design["subject"]]
    params = {
        "d": 2e-4 * np.exp(0.4 * own[0]),
        "sigma": 0.02 * np.exp(0.2 * own[1]),
        "theta": 0.3 + 0.3 * own[2] + effect * (design["half"] == "late"),
        "lapse": 0.02,
    }
    gaze = gd.gaze.Stated(duration=rng.lognormal(6, 0.5, 500))
    return gd.simulate(gd.ADDM(), design, params, seed=seed, gaze=gaze)
