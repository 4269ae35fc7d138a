"""Made this folder with gazedrift 0.4.0, from simulated data. Never run it with another version."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import gazedrift as gd
from gazedrift import two_step

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))
from saved_numbers import numbers, utility  # noqa: E402

assert gd.__version__ == "0.4.0"
TRUTH = {"d": 6e-4, "sigma": 0.04, "theta": 0.3}  # quick, so that its lapses are not the default's
SHORT = {"exact": True, "draws": 20, "tune": 30, "chains": 2, "seed": 1}


def choices(options):
    values = np.random.default_rng(1).integers(1, 10, (160, options))
    design = pd.DataFrame(values).add_prefix("value_").assign(subject=np.arange(160) // 40)
    design = design.assign(condition=["easy", "hard"] * 80, age=20 + design["subject"] ** 2)
    gaze = gd.gaze.Stated(duration=[150, 250, 400])
    return gd.simulate(gd.ADDM(), design, TRUTH, seed=1, gaze=gaze, non_decision=300)


two, three = choices(2), choices(3)
learning = {"alpha": 0.4, "lam": 0.6, "p": 0.2, "w": 0.4}
deciding = {"d": 0.004, "sigma": 0.033, "theta": 0.3}
task = two_step.task(3, 40, (1,), seed=1)
task["age"] = 20 + task["subject"] ** 2
steps = gd.simulate(two_step.HybridADDM(), task, learning | deciding, seed=1, non_decision=300)
held = {"lam": 0.6, "p": 0.2}
varying = "~ condition + (1 + condition | subject)"
ruled = gd.ADDM(value=gd.rule(utility, power=(1, 0.2, 2)))
variant = gd.ADDM(attention="both", stopping="best_vs_average")
pooled = gd.fit(gd.ADDM(), two, formulas="theta ~ age")
results = {
    "fit-addm": pooled,
    "fit-variant": gd.fit(variant, three, by="subject", formulas="bonus ~ condition"),
    "fit-rule": gd.fit(ruled, two),
    "fit-glam": gd.fit(gd.GLAM(time="rt"), three, formulas="gamma ~ condition"),
    "fit-hybrid": gd.fit(two_step.Hybrid(per_stage=True), steps, formulas="w ~ age"),
    "fit-joint": gd.fit(two_step.HybridADDM(), steps, by="subject", fix=held),
    "posterior-addm": gd.sample(gd.ADDM(), two, formulas=[f"theta {varying}", "d ~ age"], **SHORT),
    "posterior-glam": gd.sample(gd.GLAM(), three, formulas=f"gamma {varying}", **SHORT),
    "posterior-joint": gd.sample(
        two_step.HybridADDM(), steps, formulas="w ~ age + (1 | subject)", fix=held, **SHORT
    ),
    "quantiles": gd.fit_quantiles(gd.ADDM(), two, sets=20, seed=1),
    "comparison": gd.compare(pooled, gd.fit(gd.ADDM(), two)),
    "recovery": gd.recover(gd.ADDM(), two, TRUTH, repeats=2, motor=[200], seed=1),
}
for name, result in results.items():
    result.save(HERE / f"{name}.gazedrift")
found = {name: numbers(result) for name, result in results.items()}
(HERE / "numbers.json").write_text(json.dumps(found, indent=1) + "\n")
