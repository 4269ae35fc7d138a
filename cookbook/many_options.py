"""Does best versus next still hold at 9 and 16 options? (Thomas, Molter & Krajbich 2021)"""

import numpy as np
import pandas as pd
from common import Tables, estimates, part, ranking, run

import gazedrift as gd

SIZES = {9: None, 16: 20}  # how many trials of each person, unless more are asked for
NEXT = gd.ADDM(attention="both")
MODELS: dict[str, gd.ADDM | gd.GLAM] = {
    "next": NEXT,
    # An unseen option has no drift, so zero matters again. In a race, baseline sets it.
    "next, seen": gd.ADDM(attention="both", value="referenced", once_seen=True),
    "race": gd.ADDM(attention="both", stopping="race"),
    "race, seen": gd.ADDM(attention="both", stopping="race", once_seen=True),
    "GLAM": gd.GLAM(),
    "GLAM, seen": gd.GLAM(once_seen=True),
}


def snacks(options: int) -> gd.Data:
    """Ratings of -3 to 3, stretched to the -10 to 10 of the studies with two and three."""
    data = gd.datasets.thomas2021(options)
    data.trials[[f"value_{option}" for option in data.options]] *= 10 / 3
    return data


def main(people: int | None = None, trials: int | None = None) -> Tables:
    few = {"2": gd.datasets.krajbich2010(), "3": gd.datasets.krajbich2011()}
    small = {size: gd.fit(NEXT, part(data, people, trials)) for size, data in few.items()}
    tables, large, carried = {}, {}, {}
    for size, most in SIZES.items():
        data = part(snacks(size), people, trials or most)
        fits = {name: gd.fit(model, data) for name, model in MODELS.items()}
        found = gd.compare(fits)
        errors = {name: fit.groups.get("loglik_error", [np.nan])[0] for name, fit in fits.items()}
        converged = {name: fit.converged for name, fit in fits.items()}
        tables[f"{size} options"] = ranking(found).assign(
            loglik_error=pd.Series(errors), converged=pd.Series(converged)
        )
        tables[f"Pairs at {size}"] = found.tests.set_index(["model", "against"])[
            ["difference", "se", "p"]
        ]
        tables[f"Estimates at {size}"] = estimates(fits)

        large[str(size)] = fits["next"]
        carried[f"at {size}"] = {
            f"from {source}": gd.loglik(NEXT, data, fit.params).mean()
            for source, fit in (small | large).items()
        }
    tables["Best versus next, by number of options"] = estimates(small | large)
    tables["Log-likelihood per trial, with parameters carried over"] = pd.DataFrame(carried)
    return tables


if __name__ == "__main__":
    run(main, __doc__)
