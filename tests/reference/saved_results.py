"""Made fit-format-1.gazedrift and posterior-format-1.gazedrift. Never make those two again."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import gazedrift as gd
from gazedrift import two_step

HERE = Path(__file__).parent

values = np.random.default_rng(1).integers(0, 10, (60, 2))
design = pd.DataFrame(values, columns=["value_left", "value_right"]).assign(
    subject=np.repeat(["007", "=1+1", "Zoë"], 20), condition=["easy", "hard"] * 30
)
truth = {"d": 2e-4, "sigma": 0.02, "theta": 0.3}
data = gd.simulate(gd.ADDM(), design, truth, seed=1, gaze=gd.gaze.Stated(), non_decision=300)
data.trials["when"] = pd.date_range("2020-01-01", periods=60, freq="h", tz="UTC")
data.trials["age"] = pd.array([20, None, 40] * 20, "Int64")
data.trials["remark"] = pd.Series([1, "two", np.nan, 4.5] * 15, dtype=object)
fit = gd.fit(
    gd.ADDM(motor=20), data, fix={"lapse": 0}, formulas="theta ~ condition",
    priors={"theta": stats.norm(0.5, scale=0.5)},
)  # fmt: skip
fit.save(HERE / "fit-format-1.gazedrift")

learner = {"alpha": 0.4, "lam": 0.6, "p": 0.2, "w": 0.4, "beta": 4.0}
steps = gd.simulate(two_step.Hybrid(), two_step.task(3, 30, (1,), seed=1), learner, seed=1)
posterior = gd.sample(
    two_step.Hybrid(), steps, fix={"lam": 0.6, "p": 0.2, "w": 0.4}, exact=True,
    draws=50, tune=50, chains=2, seed=1,
)  # fmt: skip
posterior.save(HERE / "posterior-format-1.gazedrift")
