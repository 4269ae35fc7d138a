"""Which stopping rule best predicts choices among three snacks? (Krajbich & Rangel 2011)"""

import numpy as np
import pandas as pd
from common import LAPSE, Tables, estimates, part, ranking, run

import gazedrift as gd

MODELS: dict[str, gd.ADDM | gd.GLAM] = {
    "best_vs_next": gd.ADDM(),
    "best_vs_average": gd.ADDM(stopping="best_vs_average"),
    "msprt": gd.ADDM(stopping="msprt"),
    "race": gd.ADDM(stopping="race"),
    "lca": gd.ADDM(stopping="lca"),
    "GLAM": gd.GLAM(),
}


def main(people: int | None = None, trials: int | None = None) -> Tables:
    data = part(gd.datasets.krajbich2011(), people, trials)
    fits = {name: gd.fit(model, data, by="subject", fix=LAPSE) for name, model in MODELS.items()}
    found = gd.compare(fits, cv="trials", folds=2, seed=1)

    held_out = found.tests[found.tests["test"] == "held out"].set_index(["model", "against"])
    checks = {
        name: {
            "converged": fit.groups["converged"].sum(),
            "loglik_error": np.linalg.norm(fit.groups.get("loglik_error", np.nan)),
        }
        for name, fit in fits.items()
    }
    return {
        "Held out": ranking(found),
        "Pairs": held_out[["difference", "se", "p"]],
        "Medians over people": estimates(fits),
        "Checks": pd.DataFrame(checks).T,
    }


if __name__ == "__main__":
    run(main, __doc__)
