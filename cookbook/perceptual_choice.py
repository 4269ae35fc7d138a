"""Does gaze bias a perceptual choice, however time is counted? (Tavares, Perona & Rangel 2017)"""

from dataclasses import replace

import pandas as pd
from common import Tables, estimates, intervals, part, ranking, run

import gazedrift as gd

CLOCKS = {
    "paused": gd.ADDM(),
    "noise": gd.ADDM(blanks="noise"),
    "motor = 200": gd.ADDM(motor=200),
}


def main(people: int | None = None, trials: int | None = None) -> Tables:
    data = part(gd.datasets.tavares2017(), people, trials)
    tables, thetas = {}, {}
    for clock, model in CLOCKS.items():  # each observes another time, so each has its own table
        timed = replace(model, delay=True, collapse=True)
        fits = {
            "no gaze bias": gd.fit(model, data, fix={"theta": 1}),
            "plain": gd.fit(model, data),
            "delay": gd.fit(replace(model, delay=True), data),
            "collapse": gd.fit(replace(model, collapse=True), data),
            "delay, collapse": gd.fit(timed, data),
            "the same, additive": gd.fit(replace(timed, attention="additive"), data),
        }
        tables[model.observes().capitalize()] = ranking(gd.compare(fits)).join(
            estimates(fits).T[["delay", "collapse", "bonus"]]
        )
        thetas[clock] = intervals({name: fits[name] for name in list(fits)[1:]}, ["theta"])
    return tables | {"Gaze bias": pd.concat(thetas)}


if __name__ == "__main__":
    run(main, __doc__)
