"""Time HSSM's two-option aDDM likelihood. Runs in HSSM's own environment.

Usage: python hssm_likelihood.py TRIALS.npz, with the file that ../likelihood.py writes.
Prints JSON: seconds per trial for the value and with the gradient, and the log densities per ms.
If the file has a `collapse`, it adds those of a much finer quadrature, as `finest`.
"""

import json
import sys
import timeit

import hssm
import jax
import jax.numpy as jnp
import numpy as np
from hssm.addm.likelihoods.builder import make_addm_logp_func
from hssm.addm.likelihoods.jax import compute_addm_logfptd

jax.config.update("jax_enable_x64", True)

given = np.load(sys.argv[1])
durations = given["durations"] / 1000  # HSSM works in seconds; rows are padded with zeros
trials = len(durations)
onsets = jnp.asarray((np.cumsum(durations, axis=1) - durations) * (durations > 0))
observed = jnp.column_stack([durations.sum(axis=1), np.where(given["choice"] == 0, 1.0, -1.0)])
left, right = jnp.asarray(given["values"].T)
first_gaze, fixations = jnp.asarray(given["first_gaze"]), jnp.asarray((durations > 0).sum(axis=1))
ones, zeros = jnp.ones(trials), jnp.zeros(trials)
collapse = 1000 * given.get("collapse", 0.0) * ones
logp = make_addm_logp_func()


def log_densities(theta, kappa, noise):
    return logp(
        observed, theta, kappa, ones, collapse, zeros, zeros,
        left, right, first_gaze, onsets, fixations, noise,
    )  # fmt: skip


def finest(time, choice, *trial):
    theta, kappa, noise = (each[0] for each in parameters)
    return compute_addm_logfptd(
        time, choice, theta, kappa, noise, 1.0, collapse[0], 0.0, *trial,
        order_mid=150, order_last=150, trunc_num=30,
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
if "collapse" in given:
    each = (*observed.T, left, right, first_gaze, onsets, fixations)
    result["finest"] = (jax.lax.map(lambda row: finest(*row), each) - np.log(1000)).tolist()
print(json.dumps(result))
