"""Several people in one file are read as from separate files. The files are simulated."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from tracker_files import BOXES, PLACES, behaviour, study

import gazedrift as gd

REGIONS = {name: BOXES[name] for name in ("left", "right")}
SCREENS = [(1000, 800), (1280, 1024), (1920, 1080)]


class Person(NamedTuple):
    """Their trials, and how they were recorded."""

    table: pd.DataFrame
    step: int  # ms between samples
    origin: int  # of the clock
    eyes: str
    screen: tuple[int, int]
    events: bool  # whether the file has fixations, or with Gazepoint only those
    per_ms: int

    def trials(self):
        """Each trial's row and its looks, with their onsets on the tracker's clock."""
        for trial in behaviour(self.table).to_dict("records"):
            own = self.table[self.table["trial"] == trial["trial"]]
            yield (
                trial,
                self.origin + trial.pop("shown"),
                own[["onset", "duration", "gaze"]].to_numpy(),
            )

    def samples(self, trial, looks):
        """The time in the trial, and the number, onset, duration and option of its look."""
        for time in range(0, trial["rt"], self.step):
            now = [(i + 1, *look) for i, look in enumerate(looks) if 0 <= time - look[0] < look[1]]
            yield time, *(now[0] if now else (0, 0, 0, ""))


def report(person):
    return pd.DataFrame(
        trial
        | {"TRIAL_START_TIME": at, "EYE_USED": eye, "CURRENT_FIX_INTEREST_AREA_LABEL": gaze}
        | {"CURRENT_FIX_START": onset + at * person.events, "CURRENT_FIX_DURATION": long - 5 * i}
        for trial, at, looks in person.trials()
        for i, eye in enumerate(person.eyes)
        for onset, long, gaze in looks
    )


def asc(person):
    eyes = "\t".join({"L": "LEFT", "R": "RIGHT"}[eye] for eye in sorted(person.eyes))
    name, (width, height) = person.table["subject"].iloc[0], person.screen
    lines = [f"** CONVERTED FROM C:\\data\\{name}.edf"] * (person.per_ms == 1 or name == "s0")
    lines += [f"MSG\t{person.origin} DISPLAY_COORDS 0 0 {width - 1} {height - 1}"]
    for trial, at, looks in person.trials():
        lines += [f"MSG\t{at - 9} TRIALID 0", f"START\t{at} \t{eyes}", f"MSG\t{at} go"]
        for time, *_, gaze in person.samples(trial, looks):
            lines += [f"{at + time}" + len(person.eyes) * "\t{}\t{}\t900".format(*PLACES[gaze])]
        lines += [
            "EFIX {} {} 0 {} {} {} 900".format(eye, at + onset, long - 5 * i, *PLACES[gaze])
            for i, eye in enumerate(person.eyes * person.events)
            for onset, long, gaze in looks
        ]
        lines += [f"MSG\t{at + trial['rt']} !V TRIAL_VAR {k} {v}" for k, v in trial.items()]
    return "\n".join(lines) + "\n"


def tobii(person):
    rows = []
    for trial, at, looks in person.trials():
        own = {"Participant name": trial["subject"]}
        own |= {"Recording resolution width": person.screen[0]}
        own |= {"Recording resolution height": person.screen[1]}
        rows.append(own | {"Recording timestamp": at * person.per_ms, "Event": "go"})
        for time, number, _, long, gaze in person.samples(trial, looks):
            kind = "Fixation" if number and person.events else "Unclassified"
            row = {"Recording timestamp": (at + time) * person.per_ms, "Eye movement type": kind}
            row |= {"Eye movement type index": number, "Gaze event duration": long}
            rows.append(
                own | row | {"Gaze point X": PLACES[gaze][0], "Gaze point Y": PLACES[gaze][1]}
            )
    return pd.DataFrame(rows)


def gazepoint(person):
    cells = pd.DataFrame(
        {"subject": trial["subject"], "MEDIA_NAME": f"go{trial['trial']}", "CNT": time}
        | {"TIME": time / 1000, "FPOGD": (time - onset) / 1000, "FPOGID": number, "AOI": gaze}
        | {"FPOGX": 0.5, "FPOGY": 0.5, "FPOGV": int(number > 0)}
        for trial, _, looks in person.trials()
        for time, number, onset, _, gaze in person.samples(trial, looks)
    )
    last = cells.query("FPOGV == 1").drop_duplicates(["MEDIA_NAME", "FPOGID"], keep="last")
    return last if person.events else cells


def jspsych(person):
    screens = []
    for trial, _, looks in person.trials():
        samples = [(time, *PLACES[gaze]) for time, *_, gaze in person.samples(trial, looks)]
        data = {"webgazer_data": [{"t": t, "x": x, "y": y} for t, x, y in samples]}
        lost = person.events and trial["trial"] == 2
        screens.append(trial | {person.eyes: 1} | ({} if lost else data))
    return json.dumps(screens) + "\n"


WRITERS = {
    report: ("txt", {}),
    asc: ("asc", {"start_message": "go", "regions": REGIONS}),
    tobii: ("tsv", {"start_message": "go", "regions": REGIONS}),
    gazepoint: ("tsv", {"start_message": "media go"}),
    jspsych: ("txt", {"regions": REGIONS}),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("write", WRITERS, ids=lambda write: write.__name__)
def test_one_file_gives_what_separate_files_give(tmp_path, write, seed):
    rng, table = np.random.default_rng(seed), study(seed, people=3, trials=4)
    steps = rng.permutation([16, 33, 120] if write is jspsych else [5, 16, 33])
    origins = sorted(rng.integers(0, 10**7, 3), reverse=True)
    people = [
        Person(
            own, int(steps[i]), int(origins[i]), rng.choice(["L", "R", "LR", "RL"]),
            SCREENS[rng.integers(3)], bool((i + seed) % 2), int(rng.choice([1, 1000])),
        )
        for i, (_, own) in enumerate(table.groupby("subject"))
    ]  # fmt: skip
    ending, mapping = WRITERS[write]

    def read(name, *some):
        parts, path = [write(person) for person in some], tmp_path / f"{name}.{ending}"
        if isinstance(parts[0], str):
            path.write_text("".join(parts))
        else:
            pd.concat(parts).to_csv(path, sep="\t", index=False)
        trials = behaviour(pd.concat(person.table for person in some))
        data = gd.read(path, mapping=mapping | ({"trials": trials} if ending == "tsv" else {}))
        looks = data.to_table()[["subject", "trial", "rt", "choice", "gaze", "onset", "duration"]]
        return looks.to_numpy().tolist(), data.excluded.to_numpy().tolist()

    alone = [read(f"s{i}", person) for i, person in enumerate(people)]
    together = read("all", *people)
    assert together == tuple([row for each in alone for row in each[i]] for i in (0, 1))
    assert len(together[0]) >= 12


def test_regions_that_suit_only_one_size_of_screen_are_refused(tmp_path):
    table = study(people=2, trials=30)
    for (name, own), screen in zip(table.groupby("subject"), SCREENS[::2], strict=True):
        text = asc(Person(own, 500, 0, "L", screen, True, 1))
        (tmp_path / f"{name}.asc").write_text(text.replace(" 800 200 ", f" {screen[0] - 200} 200 "))
    with pytest.raises(gd.InputError, match=r"screens differ in size.*1920 by 1080"):
        gd.read(tmp_path / "*.asc", mapping=WRITERS[asc][1])
