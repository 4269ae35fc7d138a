"""Time HSSM's two-option aDDM likelihood. Runs in HSSM's own environment.

Usage: python hssm_likelihood.py TRIALS.npz, with the file that ../likelihood.py writes.
Prints JSON: seconds per trial for the value and with the gradient, and the log densities per ms.
"""

import json
import sys
import timeit

import hssm
import jax
import jax.numpy as jnp
import numpy as np
from hssm.addm.likelihoods.builder import make_addm_logp_func

jax.config.update("jax_enable_x64", True)

given = np.load(sys.argv[1])
durations = given["durations"] / 1000  # HSSM works in seconds; rows are padded with zeros
trials = len(durations)
onsets = jnp.asarray((np.cumsum(durations, axis=1) - durations) * (durations > 0))
observed = jnp.column_stack([durations.sum(axis=1), np.where(given["choice"] == 0, 1.0, -1.0)])
left, right = jnp.asarray(given["values"].T)
first_gaze, fixations = jnp.asarray(given["first_gaze"]), jnp.asarray((durations > 0).sum(axis=1))
ones, zeros = jnp.ones(trials), jnp.zeros(trials)
logp = make_addm_logp_func()


def log_densities(theta, kappa, noise):
    return logp(
        observed, theta, kappa, ones, zeros, zeros, zeros,
        left, right, first_gaze, onsets, fixations, noise,
    )  # fmt: skip


def seconds_per_trial(function):
    def run():
        jax.block_until_ready(function(*parameters))

    run()
    return min(timeit.repeat(run, number=1, repeat=7)) / trials


parameters = (
    given["theta"] * ones,
    1000 * given["d"] * ones,
    np.sqrt(1000) * given["sigma"] * ones,
)
value = jax.jit(log_densities)
gradient = jax.jit(jax.value_and_grad(lambda *p: log_densities(*p).sum(), argnums=(0, 1, 2)))
result = {
    "name": f"HSSM {hssm.__version__}",
    "value": seconds_per_trial(value),
    "gradient": seconds_per_trial(gradient),
    "loglik": (np.asarray(value(*parameters)) - np.log(1000)).tolist(),
}
print(json.dumps(result))
