"""How do I fit a value function of my own? Simulated delays, and real gambles."""

from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from common import Tables, intervals, part, ranking, run

import gazedrift as gd

TRUTH = {"d": 1e-4, "sigma": 0.02, "theta": 0.6, "k": 0.02}


def hyperbolic(value: Any, days: Any, k: Any) -> Any:
    return value / (1 + k * days)


def exponential(value: Any, days: Any, k: Any) -> Any:
    return value * jnp.exp(-k * days)


def utility(top: Any, bottom: Any, power: Any) -> Any:
    """The sure rating that is as good as an even chance of the two."""
    return ((top**power + bottom**power) / 2) ** (1 / power)


def offers(people: int, trials: int) -> pd.DataFrame:
    """A small sum today, or a larger one in up to a year."""
    rng, count = np.random.default_rng(1), people * trials
    return pd.DataFrame(
        {
            "subject": np.repeat(np.arange(people), trials),
            "value_sooner": rng.uniform(5, 20, count),
            "value_later": rng.uniform(20, 50, count),
            "days_sooner": 0,
            "days_later": rng.choice([7, 14, 30, 90, 180, 365], count),
        }
    )


def main(people: int | None = None, trials: int | None = None) -> Tables:
    models = {
        "hyperbolic": gd.ADDM(value=gd.rule(hyperbolic, k=(0.01, 0, 1))),
        "exponential": gd.ADDM(value=gd.rule(exponential, k=(0.01, 0, 1))),
    }
    planned, gaze = offers(people or 30, trials or 100), gd.gaze.Stated(duration=[200, 400, 800])
    simulated = gd.simulate(models["hyperbolic"], planned, TRUTH, gaze=gaze, seed=1)
    delays = {name: gd.fit(model, simulated) for name, model in models.items()}
    recovered = delays["hyperbolic"].table.set_index("parameter")[["estimate", "low", "high"]]

    gambles = part(gd.datasets.smith2018(), people, trials)
    curved = gd.ADDM(value=gd.rule(utility, power=(1, 0.1, 5)))
    risks = {"mean": gd.fit(gd.ADDM(), gambles), "power": gd.fit(curved, gambles)}
    return {
        "Simulated delays": ranking(gd.compare(delays)),
        "Simulated delays: estimates": recovered.assign(truth=pd.Series(TRUTH | {"lapse": 0})),
        "Real gambles, people held out": ranking(gd.compare(risks, cv="people", seed=1)),
        "Real gambles: estimates": intervals(risks, ["theta", "power"]),
    }


if __name__ == "__main__":
    run(main, __doc__)
