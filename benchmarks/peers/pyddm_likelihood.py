"""Time PyDDM on the aDDM: one Fokker-Planck solution per trial, since each has its own gaze.

Usage and output are those of hssm_likelihood.py. PyDDM has no gradient.
"""

import json
import logging
import sys
import time

import numpy as np
import pyddm

STEP = 0.005  # PyDDM's default, in seconds and in space

logging.disable(logging.WARNING)
given = dict(np.load(sys.argv[1]))


def log_density(durations, values, first_gaze, choice):
    ends = np.cumsum(durations[durations > 0]) / 1000
    weights = np.array([[1, -given["theta"]], [given["theta"], -1]])
    drifts = 1000 * given["d"] * weights @ values

    def drift(t):
        return drifts[(first_gaze + np.searchsorted(ends[:-1], t, side="right")) % 2]

    model = pyddm.gddm(
        drift=drift, noise=float(np.sqrt(1000) * given["sigma"]), bound=1, mixture_coef=0,
        dt=STEP, dx=STEP, T_dur=float(ends[-1]) + 2 * STEP, choice_names=("left", "right"),
    )  # fmt: skip
    solution = model.solve()
    density = np.interp(ends[-1], solution.t_domain, solution.pdf(("left", "right")[choice]))
    return float(np.log(density / 1000))


trials = list(
    zip(*(given[k] for k in ("durations", "values", "first_gaze", "choice")), strict=True)
)
started = time.perf_counter()
loglik = [log_density(*trial) for trial in trials]
value = (time.perf_counter() - started) / len(trials)
print(json.dumps({"name": f"PyDDM {pyddm.__version__}", "value": value, "loglik": loglik}))
