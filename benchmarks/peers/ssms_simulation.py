"""Time ssm-simulators' two-option aDDM at 1-ms steps. It comes with HSSM.

Usage: python ssms_simulation.py TRIALS.npz, with the file that ../simulation.py writes.
It draws its own fixations, of the given mean length, and returns only choices and times.
"""

import json
import sys
import timeit

import cssm
import numpy as np
import ssms

given = dict(np.load(sys.argv[1]))
trials, repeats = len(given["values"]), int(given["repeats"])
ones = np.ones(trials)
gamma = {"a": 6, "scale": given["fixation"] / 6000}
means = []


def simulate():
    result = cssm.addm(
        eta=given["theta"] * ones, kappa=1000 * given["d"] * ones, a=ones, b=0 * ones,
        x0=0 * ones, t=0 * ones, deadline=999 * ones, s=np.sqrt(1000) * given["sigma"] * ones,
        r1=given["values"][:, 0], r2=given["values"][:, 1], flag=np.zeros(trials, int),
        sacc_array=np.zeros((trials, 1)), d=np.ones(trials, int),
        continuation_mode="resample_all_fixations",
        continuation_params={"dist": "gamma", "dist_params": gamma},
        delta_t=0.001, n_samples=repeats, n_trials=trials, random_state=1, n_threads=1,
    )  # fmt: skip
    means.append(1000 * float(result["rts"][result["rts"] > 0].mean()))


seconds = min(timeit.repeat(simulate, number=1, repeat=3)) / trials / repeats
name = f"ssm-simulators {ssms.__version__}"
print(json.dumps({"name": name, "seconds": seconds, "mean decision time": means[0]}))
