"""Does it matter which part of an option is looked at? (Smith & Krajbich 2018)"""

import pandas as pd
from common import Tables, intervals, part, ranking, run

import gazedrift as gd

FOODS = ("top", "bottom")
MOTORS = (0, 200)


def main(people: int | None = None, trials: int | None = None) -> Tables:
    data = part(gd.datasets.smith2018(), people, trials)
    rankings, sizes = {}, {}
    for motor in MOTORS:
        models = {
            "plain": gd.ADDM(motor=motor),
            "attributes": gd.ADDM(attributes=FOODS, motor=motor),
            "additive": gd.ADDM(attention="additive", motor=motor),
            "additive, attributes": gd.ADDM(attention="additive", attributes=FOODS, motor=motor),
        }
        fits = {name: gd.fit(model, data) for name, model in models.items()}
        found = gd.compare(fits, cv="people", seed=1)
        rankings[f"motor = {motor}"] = ranking(found)
        sizes[f"motor = {motor}"] = intervals(fits, ["theta", "phi", "weight_bottom", "bonus"])
    return {"People held out": pd.concat(rankings), "Estimates": pd.concat(sizes)}


if __name__ == "__main__":
    run(main, __doc__)
