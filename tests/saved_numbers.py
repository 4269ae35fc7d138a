"""A result's numbers with their labels, in a form that every version must agree on."""

import numpy as np

import gazedrift as gd

_TABLES = ("table", "contrasts", "coefficients", "groups", "tests", "power", "quantiles")


def utility(value, power):
    return value**power


def numbers(result):
    found = {name: getattr(result, name).to_csv() for name in _TABLES if hasattr(result, name)}
    if isinstance(result, gd.Fit | gd.Posterior):
        means = [f"{name},{np.mean(x)}" for name, x in sorted(result.params.items())]
        loglik = gd.loglik(result.model, result.data, result.params).sum()
        found["params"] = "\n".join(["name,mean", *means, f"loglik,{loglik}"])
    return {name: text.splitlines() for name, text in found.items()}
