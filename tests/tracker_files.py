"""Writes a study as each eye tracker exports it. Times must be multiples of 10 ms."""

import csv
import json

import numpy as np
import pandas as pd

STEP, DELAY, AFTER, SCREEN = 10, 300, 200, (1000, 800)
PLACES = {"left": (200, 200), "right": (800, 200), "low": (500, 700), "": (500, 400)}
BOXES = {
    name: {"x": [x - 100, x + 100], "y": [y - 80, y + 80]}
    for name, (x, y) in PLACES.items()
    if name
}


def study(seed=0, people=2, trials=3, options=("left", "right")):
    """The native table, with onsets."""
    rng, rows = np.random.default_rng(seed), []
    for subject, trial in np.ndindex(people, trials):
        count = rng.integers(1, 5)
        duration, blank = STEP * rng.integers(6, 60, count), STEP * rng.integers(0, 12, count)
        end = np.cumsum(duration + blank)
        of_trial = {"subject": f"s{subject}", "trial": trial + 1, "rt": end[-1]}
        of_trial["choice"] = rng.choice(options)
        of_trial |= {f"value_{name}": rng.integers(0, 10) for name in options}
        for length, onset in zip(duration, end - duration, strict=True):
            rows.append(
                of_trial | {"gaze": rng.choice(options), "duration": length, "onset": onset}
            )
    return pd.DataFrame(rows)


def _boxes(table):
    return {name: box for name, box in BOXES.items() if f"value_{name}" in table}


def behaviour(table):
    trials = table.drop(columns=["gaze", "duration", "onset"]).drop_duplicates()
    length = trials["rt"] + DELAY + AFTER + 1000
    return trials.assign(shown=5000 + DELAY + length.groupby(trials["subject"]).cumsum() - length)


def _trials(table):
    """Each trial's row, and its looks from the stimulus: first the cross, last one too late."""
    for trial in behaviour(table).to_dict("records"):
        own = table[(table["subject"] == trial["subject"]) & (table["trial"] == trial["trial"])]
        looks = own[["onset", "duration", "gaze"]].itertuples(index=False, name=None)
        yield trial, [(-DELAY, DELAY - 100, ""), *looks, (trial["rt"] + 100, AFTER - 100, "left")]


def _samples(trial, looks):
    """The time from the stimulus, and the number, label, onset and place of the look if any."""
    for time in range(-DELAY, trial["rt"] + AFTER, STEP):
        now = [(i, gaze, at) for i, (at, long, gaze) in enumerate(looks) if at <= time < at + long]
        i, gaze, at = now[0] if now else (None, "", None)
        yield time, i, gaze, at, (PLACES[gaze] if now else (None, None))


def report(table, folder):
    rows = [
        {
            "RECORDING_SESSION_LABEL": trial["subject"],
            "TRIAL_INDEX": trial["trial"],
            "TRIAL_START_TIME": trial["shown"] - DELAY,
            "IP_START_TIME": trial["shown"],
            "CURRENT_FIX_START": onset + DELAY,
            "CURRENT_FIX_END": onset + DELAY + duration - 2,
            "CURRENT_FIX_DURATION": duration,
            "CURRENT_FIX_X": PLACES[gaze][0] + 0.5,
            "CURRENT_FIX_Y": PLACES[gaze][1] + 0.5,
            "CURRENT_FIX_INTEREST_AREA_LABEL": gaze or ".",
        }
        for trial, looks in _trials(table)
        for onset, duration, gaze in looks
    ]
    pd.DataFrame(rows).to_csv(folder / "report.xls", sep="\t", index=False, encoding="utf-16")
    return {"files": folder / "report.xls"}


def asc(table, folder, events=True):
    lines = {}
    for trial, looks in _trials(table):
        at = trial["shown"]
        own = lines.setdefault(
            trial["subject"], ["** CONVERTED", "MSG\t1 DISPLAY_COORDS 0 0 999 799"]
        )
        own += [f"MSG\t{at - DELAY - 5} TRIALID {trial['trial']}"]
        own += [f"START\t{at - DELAY} \tLEFT\tSAMPLES\tEVENTS", f"MSG\t{at - 14} -14 items_on"]
        for time, *_, (x, y) in _samples(trial, looks):
            own.append(f"{at + time}\t  {x or '.'}\t  {y or '.'}\t  900.0\t...")
        for onset, long, gaze in looks * events:
            x, y = PLACES[gaze]
            own.append(
                f"EFIX L   {at + onset}\t{at + onset + long - STEP}\t{long}\t {x}\t {y}\t 900"
            )
        own += [f"MSG\t{at + trial['rt']} response", f"END\t{at + trial['rt'] + AFTER} \tEVENTS"]
    for subject, own in lines.items():
        (folder / f"{subject}.asc").write_text("\n".join(own) + "\n")
    return {
        "files": folder / "*.asc",
        "start_message": "items_on",
        "end_message": "response",
        "trial_message": r"TRIALID (\d+)",
        "regions": _boxes(table),
    }


def asc_samples(table, folder):
    return asc(table, folder, events=False)


def tobii(table, folder, filtered=True):
    rows = []
    for trial, looks in _trials(table):
        for time, i, gaze, _, (x, y) in _samples(trial, looks):
            row = {"Recording timestamp": (trial["shown"] + time) * 1000}
            row["Participant name"] = trial["subject"]
            if time == 0:
                rows.append(row | {"Event": "ImageStimulusStart", "Event value": "items"})
            kind = "EyesNotFound" if i is None else "Fixation" if filtered else "Unclassified"
            row |= {"Eye movement type": kind, "Eye movement type index": i}
            row |= {"Gaze point X [DACS px]": x, "Gaze point Y [DACS px]": y, "Pupil": 3.25}
            rows.append(row | {f"AOI hit [items - {name}]": int(gaze == name) for name in BOXES})
    pd.DataFrame(rows).to_csv(folder / "export.tsv", sep="\t", decimal=",", index=False)
    return {"files": folder / "export.tsv", "start_message": "ImageStimulusStart items"}


def tobii_samples(table, folder):
    return tobii(table, folder, filtered=False)


def gazepoint(table, folder):
    rows = {}
    for trial, looks in _trials(table):
        for time, i, _, onset, (x, y) in _samples(trial, looks):
            row = {"TIME(2024/01/02 10:00:00.000)": (trial["shown"] + time + STEP) / 1000}
            row |= {"FPOGX": (x or 0) / SCREEN[0], "FPOGY": (y or 0) / SCREEN[1]}
            row |= {"FPOGD": 0 if i is None else (time + STEP - onset) / 1000}
            row |= {"FPOGID": 100 * trial["trial"] + (i or 0), "FPOGV": int(i is not None)}
            rows.setdefault(trial["subject"], []).append(row)
    for subject, own in rows.items():
        pd.DataFrame(own).to_csv(folder / f"{subject}_all_gaze.csv", index=False)
    files = folder / "*_all_gaze.csv"
    return {"files": files, "start_time": "shown", "regions": _boxes(table), "screen": SCREEN}


def _screens(table):
    edges = ("left", "right", "top", "bottom")
    targets = {f"#{n}": dict(zip(edges, b["x"] + b["y"], strict=True)) for n, b in BOXES.items()}
    for trial, looks in _trials(table):
        yield {"subject": trial["subject"], "stimulus": "<p>a, b,\n c, d, e</p>", "rt": 5}
        points = [(time, *place) for time, *_, place in _samples(trial, looks) if place[0]]
        samples = [{"x": x, "y": y, "t": time + DELAY} for time, x, y in points]
        # A sample lasts until the next, so where a look ends, one lands on nothing.
        starts = {at for at, _, _ in looks}
        ends = [at + long for at, long, _ in looks if at + long not in starts]
        samples += [{"x": 1, "y": 1, "t": int(time + DELAY)} for time in ends]
        samples.sort(key=lambda sample: sample["t"])
        yield trial | {"webgazer_data": samples, "webgazer_targets": targets}


def _codes(table):
    return {"gaze_codes": {f"#{name}": name for name in _boxes(table)}, "stimulus_delay": DELAY}


def jspsych(table, folder):
    (folder / "online.json").write_text(json.dumps(list(_screens(table))))
    return {"files": folder / "online.json", "trials": None, **_codes(table)}


def jspsych_csv(table, folder):
    cells = pd.DataFrame(_screens(table))
    for name in ("webgazer_data", "webgazer_targets"):
        cells[name] = cells[name].map(json.dumps, na_action="ignore")
    cells.to_csv(folder / "online.csv", index=False, quoting=csv.QUOTE_ALL)
    return {"files": folder / "online.csv", "trials": None, **_codes(table)}


WRITERS = [report, asc, asc_samples, tobii, tobii_samples, gazepoint, jspsych, jspsych_csv]
