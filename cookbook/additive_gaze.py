"""Does gaze multiply an option's value, or add to it? (Krajbich, Armel & Rangel 2010)"""

from typing import Any

import pandas as pd
from common import LAPSE, Tables, intervals, part, ranking, run

import gazedrift as gd

TIMINGS: dict[str, dict[str, Any]] = {
    "as published": {},
    "motor = 200": {"motor": 200},
    "fitted delay": {"delay": True},
}
FORMS = ("multiplicative", "additive", "both")


def main(people: int | None = None, trials: int | None = None) -> Tables:
    data = part(gd.datasets.krajbich2010(), people, trials)
    pooled, personal, sizes = {}, {}, {}
    for timing, settings in TIMINGS.items():
        models = {form: gd.ADDM(attention=form, **settings) for form in FORMS}
        together = {form: gd.fit(model, data) for form, model in models.items()}
        apart = {form: fit.refit(by="subject", fix=LAPSE) for form, fit in together.items()}
        pooled[timing] = gd.compare(together, cv="people", seed=1)
        personal[timing] = gd.compare(apart, cv="trials", seed=1)
        sizes[timing] = intervals(together, ["theta", "bonus", "delay"])

    gains = {
        (timing, level): additive_gain(found[timing])
        for timing in TIMINGS
        for level, found in (("pooled", pooled), ("per person", personal))
    }
    return {
        "Pooled, people held out": ranking(pooled["as published"]),
        "Per person, trials held out": ranking(personal["as published"]),
        "Held-out gain of additive over multiplicative": pd.DataFrame(gains).T,
        "Pooled estimates": pd.concat(sizes),
    }


def additive_gain(found: gd.ModelComparison) -> dict[str, float]:
    tests = found.tests[found.tests["test"] == "held out"]
    test = tests[(tests[["model", "against"]] != "both").all(axis=1)].iloc[0]
    gains = found.people["additive"] - found.people["multiplicative"]
    return {"gain": gains.sum(), "se": test["se"], "p": test["p"], "people": (gains > 0).sum()}


if __name__ == "__main__":
    run(main, __doc__)
