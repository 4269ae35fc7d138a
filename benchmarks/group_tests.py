"""How often a test of theta or w rejects, where only another parameter differs.

The studies come from simulators that share no code with gazedrift.
Usage: python benchmarks/group_tests.py [STUDIES] [KIND ...]
"""

import sys
from pathlib import Path

import numpy as np

import gazedrift as gd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from independent_studies import gaze_conditions, gaze_groups, learning_groups

# The model, its studies, the formulas, and what sets the second group or condition apart
KINDS = {
    "gaze": (
        gd.ADDM(), gaze_groups, ["theta ~ group", "theta ~ age"],
        [{"d": 2}, {"sigma": 1.4}, {"guesses": 6}],
    ),
    "conditions": (
        gd.ADDM(), gaze_conditions, ["theta ~ condition"], [{"d": 1.1}, {"d": 1.6}, {"sigma": 1.4}],
    ),
    "learning": (
        gd.two_step.Hybrid(), learning_groups, ["w ~ group", "w ~ age"],
        [{"beta": 2.5}, {"alpha": 0.2}, {"alpha": 0.2, "forgetting": 0}, {"lam": 0.2}],
    ),
}  # fmt: skip


def main(studies: int, kinds: list[str]) -> None:
    print("formula, difference: rejected at 5%, no p value, not converged")
    for model, simulated, formulas, differences in map(KINDS.__getitem__, kinds):
        for difference in differences:
            found = np.zeros((len(formulas), studies, 2))
            for seed in range(studies):
                data = simulated(seed, **difference)
                for i, formula in enumerate(formulas):
                    fit = gd.fit(model, data, formulas=formula, check=False)
                    found[i, seed] = fit.contrasts["p"].iloc[0], fit.converged
            for formula, (p, converged) in zip(formulas, found.mT, strict=True):
                counts = (p < 0.05).sum(), np.isnan(p).sum(), (converged == 0).sum()
                print(f"{formula}, {difference}:", *counts, f"of {studies}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400, sys.argv[2:] or list(KINDS))
