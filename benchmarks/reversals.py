"""How often `check` sees a reversal that is not there, and finds one that was planted."""

import numpy as np
import pandas as pd
from scipy import stats

import gazedrift as gd
from gazedrift.checking.reversals import Reversal, reversals
from gazedrift.data.measures import Measures

GAZE = gd.gaze.Stated(duration=stats.gamma(4, scale=110))
PLANTED = {"choice": ["choice"], "gaze": ["gaze"], "both": ["choice", "gaze"]}


def found(data: gd.Data) -> list[Reversal]:
    return reversals(Measures(data))


def reverse(data: gd.Data, columns: list[str], people: np.ndarray) -> gd.Data:
    mirror = dict(zip(data.options, data.options[::-1], strict=True))
    tables = {"choice": data.trials.copy(), "gaze": data.fixations.copy()}
    for column in columns:
        table = tables[column]
        names = table[column].astype(str)
        table[column] = names.mask(table["subject"].isin(people), names.map(mirror))
    return gd.Data(tables["choice"], tables["gaze"])


def real(data: gd.Data) -> dict[str, object]:
    rng, rows = np.random.default_rng(1), np.arange(len(data.trials))
    people = np.asarray(data.trials["subject"].unique())
    parts = [rows >= 0, *(data.trials["subject"] == person for person in people)]
    for start in rng.integers(len(rows) - 30, size=30):
        parts.append((start <= rows) & (rows < start + rng.integers(1, 31)))
    alarms = sum(bool(found(data.select(part))) for part in parts)
    result: dict[str, object] = {"people": len(people), "alarms": f"{alarms} of {len(parts)}"}
    for name, columns in PLANTED.items():
        hits = wrong = 0
        for quarter in (people[i::4] for i in range(4)):
            named = {who for each in found(reverse(data, columns, quarter)) for who in each.people}
            hits += len(named & {*map(str, quarter)})
            wrong += len(named - {*map(str, quarter)})
        whole = [
            (each.value, each.gaze, each.people) for each in found(reverse(data, columns, people))
        ]
        result[name] = f"{whole}; {hits} found, {wrong} wrongly"
    return result


def simulated_alarms(options: int, studies: int) -> int:
    values = np.random.default_rng(1).integers(0, 11, (2000, options))
    design = pd.DataFrame(values).add_prefix("value_").assign(subject=np.arange(2000) % 20)
    params = {"d": 2e-4, "sigma": 0.02, "theta": 1}
    return sum(
        bool(found(gd.simulate(gd.ADDM(), design, params, seed=seed, gaze=GAZE, non_decision=300)))
        for seed in range(studies)
    )


if __name__ == "__main__":
    sets = {name: gd.datasets.load(name) for name in gd.datasets.NAMES}
    sets["thomas2021(16)"] = gd.datasets.thomas2021(16)
    print(pd.DataFrame({name: real(data) for name, data in sets.items()}).T.to_string(), flush=True)
    for options, studies in ((2, 600), (3, 100), (9, 20)):
        alarms = simulated_alarms(options, studies)
        print(f"Simulated, theta = 1, {options} options: {alarms} alarms in {studies} studies")
