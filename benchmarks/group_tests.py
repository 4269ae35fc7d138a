"""How often a test of theta or w between people rejects, where only another parameter differs.

The studies come from simulators that share no code with gazedrift.
Usage: python benchmarks/group_tests.py [STUDIES] [theta | w]
"""

import sys
from pathlib import Path

import numpy as np

import gazedrift as gd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from independent_studies import gaze_groups, learning_groups

# By parameter tested: the model, its studies, and what sets the second group apart in each kind
KINDS = {
    "theta": (gd.ADDM(), gaze_groups, [{"d": 2}, {"sigma": 1.4}, {"guesses": 6}]),
    "w": (
        gd.two_step.Hybrid(),
        learning_groups,
        [{"beta": 2.5}, {"alpha": 0.2}, {"lam": 0.2}, {"p": 0.5}],
    ),
}


def main(studies: int, tested: list[str]) -> None:
    print("tested, second group, term: rejected at 5%, no p value, not converged")
    for name in tested:
        model, simulated, differences = KINDS[name]
        for difference in differences:
            found: dict[str, list[tuple[float, bool]]] = {"group": [], "age": []}
            for seed in range(studies):
                data = simulated(seed, **difference)
                for term, own in found.items():
                    fit = gd.fit(model, data, formulas=f"{name} ~ {term}")
                    own.append((fit.contrasts.set_index("parameter").loc[name, "p"], fit.converged))
            for term, own in found.items():
                p, converged = np.array(own).T
                counts = (p < 0.05).sum(), np.isnan(p).sum(), (converged == 0).sum()
                print(f"{name}, {difference}, {term}:", *counts, f"of {studies}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400, sys.argv[2:] or list(KINDS))
