"""Behaviour is never joined to the wrong recorded trials. All studies are simulated."""

import numpy as np
import pandas as pd
import pytest

import gazedrift as gd

ENDINGS = {
    "at the response": lambda rt, rng: rt,
    "jittered": lambda rt, rng: rt + rng.uniform(1000, 3000, len(rt)),
    "fixed": lambda rt, rng: np.full(len(rt), 7000.0),
}
UNRELATED = {
    "by a jittered timer": lambda rt, rng: rng.uniform(7000, 10_000, len(rt)),
    "fixed, with gaze lost": lambda rt, rng: 7000 * np.minimum(rng.uniform(0.1, 2, len(rt)), 1),
}


def recorded(ending, people=4, count=100, chosen_last=0.72, seed=0):
    """A fixation report and its behaviour. Gaze changes sides every 400 ms until the ending."""
    rng, size = np.random.default_rng(seed), people * count
    rt = np.minimum(500 + rng.lognormal(7, 0.6, size), 6900).round()
    first = rng.integers(0, 2, size)
    last = (first + (rt - 1) // 400).astype(int) % 2
    sides = np.array(["left", "right"])
    trials = pd.DataFrame(
        {
            "subject": np.repeat([f"p{i}" for i in range(people)], count),
            "trial": np.tile(np.arange(1, count + 1), people),
            "rt": rt,
            "choice": sides[np.where(rng.random(size) < chosen_last, last, 1 - last)],
            "value_left": rng.integers(0, 10, size),
            "value_right": rng.integers(0, 10, size),
        }
    )
    length = (ENDINGS | UNRELATED)[ending](rt, rng).round()
    row = np.repeat(np.arange(size), np.ceil(length / 400).astype(int))
    place = np.arange(len(row)) - np.searchsorted(row, row)
    report = pd.DataFrame(
        {
            "RECORDING_SESSION_LABEL": trials["subject"].to_numpy()[row],
            "TRIAL_INDEX": trials["trial"].to_numpy()[row],
            "CURRENT_FIX_START": 400 * place,
            "CURRENT_FIX_DURATION": np.minimum(400, length[row] - 400 * place),
            "CURRENT_FIX_INTEREST_AREA_LABEL": sides[(first[row] + place) % 2],
        }
    )
    return report, trials


def read(report, trials, **more):
    return gd.read(report, mapping={"trials": trials} | more)


def joined(data):
    """What is left of a trial whatever it is called."""
    table = data.to_table()[["subject", "rt", "choice", "value_left", "gaze", "onset", "duration"]]
    return sorted(table.to_numpy().tolist())


def resorted(trials):
    return trials.sort_values(["subject", "value_left"], kind="stable")


def renumbered(trials):
    return trials.assign(trial=trials.groupby("subject").cumcount() + 1)


@pytest.mark.parametrize("ending", ENDINGS)
def test_order_is_proven_or_asked_for(ending):
    report, trials = recorded(ending)
    right, unnumbered = joined(read(report, trials)), trials.drop(columns="trial")
    assert joined(read(report, resorted(trials))) == right
    assert joined(read(report, unnumbered, pair_by="order")) == right
    if ending == "at the response":
        assert joined(read(report, unnumbered)) == right
    else:
        with pytest.raises(gd.InputError, match=r'do not prove.*pair_by = "order"'):
            read(report, unnumbered)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("pair_by", [None, "order", "number"])
def test_sorted_behaviour_is_refused_however_it_is_paired(ending, pair_by):
    report, trials = recorded(ending)
    wrong = renumbered(resorted(trials))
    wrong = wrong if pair_by == "number" else wrong.drop(columns="trial")
    with pytest.raises(gd.InputError, match="pair_by"):
        read(report, wrong, **({"pair_by": pair_by} if pair_by else {}))


@pytest.mark.parametrize("ending", ["jittered", "fixed"])
@pytest.mark.parametrize("more", [{}, {"pair_by": "order"}])
def test_a_column_with_the_true_order_is_named(ending, more):
    report, trials = recorded(ending)
    stray = resorted(trials).rename(columns={"trial": "trial_no"})
    with pytest.raises(gd.InputError, match='trial = "trial_no"'):
        read(report, stray, **more)
    assert joined(read(report, stray, trial="trial_no")) == joined(read(report, trials))


def test_looks_that_end_with_the_response_show_a_shuffle_in_recordings_of_a_fixed_length():
    report, trials = recorded("at the response")
    blank = [trials["subject"], trials["trial"], trials["rt"], 7000 - trials["rt"], "."]
    report = pd.concat([report, pd.DataFrame(dict(zip(report, blank, strict=True)))])
    report = report.sort_values(list(report)[:3])
    assert len(read(report, trials).trials) == 400
    with pytest.raises(gd.InputError, match="only in another order"):
        read(report, renumbered(trials.sample(frac=1, random_state=0)))


def test_one_person_whose_rows_were_sorted_is_named():
    report, trials = recorded("jittered")
    one = renumbered(pd.concat([trials[:300], trials[300:].sample(frac=1, random_state=0)]))
    with pytest.raises(gd.InputError, match="for subject 'p3':"):
        read(report, one)


def test_numbers_that_are_off_by_one_are_noticed():
    report, trials = recorded("fixed")
    with pytest.raises(gd.InputError, match="counts from 0"):
        read(report, trials.assign(trial=trials["trial"] - 1), unpaired="exclude")


@pytest.mark.parametrize("ending", ENDINGS | UNRELATED)
def test_gaze_need_not_predict_choice_where_trials_are_numbered(ending):
    report, trials = recorded(ending, chosen_last=0.5)
    trials["difficulty"] = trials["trial"] // 34  # blocks in one order are no sign of sorting
    for tracked in (report, report.drop(columns="TRIAL_INDEX")):
        data = read(tracked, trials)
        assert len(data.trials) + len(data.excluded) == 400


def test_an_order_that_nothing_supports_takes_trust():
    report, trials = recorded("fixed", people=8, chosen_last=0.5)
    unnumbered = trials.drop(columns="trial")
    with pytest.raises(gd.InputError, match='pairing = "trust"'):
        read(report, unnumbered, pair_by="order")
    assert len(read(report, unnumbered, pair_by="order", pairing="trust").trials) == 800


@pytest.mark.parametrize(
    "keys", [["difference"], ["distance"], ["half", "value_right"], ["choice"], ["item"]]
)
def test_renumbered_rows_show_what_they_were_sorted_by(keys):
    report, trials = recorded("fixed", people=6)
    rng = np.random.default_rng(1)
    trials["value_left"] += rng.random(600)
    trials["item"] = rng.choice(list("abcdefghijklmnopqrst"), 600)
    difference = trials["value_left"] - trials["value_right"]
    unsaved = {"difference": difference, "distance": difference.abs(), "half": trials["trial"] > 50}
    wrong = trials.assign(**unsaved).sort_values(["subject", *keys]).drop(columns=[*unsaved])
    with pytest.raises(gd.InputError, match="may have been sorted"):
        read(report, renumbered(wrong))


@pytest.mark.parametrize("ending", ["at the response", "jittered"])
def test_numbers_give_the_order_where_the_tracker_has_none(ending):
    report, trials = recorded(ending, people=2)
    right, report = joined(read(report, trials)), report.drop(columns="TRIAL_INDEX")
    assert joined(read(report, trials)) == right
    assert joined(read(report, resorted(trials), pair_by="number")) == right
    if ending == "jittered":
        with pytest.raises(gd.InputError, match='pair_by = "number"'):
            read(report, resorted(trials))
    else:
        assert joined(read(report, resorted(trials))) == right


def test_variables_on_both_sides_prove_or_refute_a_pairing():
    report, trials = recorded("fixed", people=1, count=8)
    report["picture"] = "p" + report["TRIAL_INDEX"].astype(str)
    trials = trials.assign(picture="p" + trials["trial"].astype(str)).drop(columns="trial")
    assert len(read(report, trials).trials) == 8
    with pytest.raises(gd.InputError, match=r"'picture': 'p2' is 'p1' in the tracker's trial"):
        read(report, trials.iloc[[1, 0, *range(2, 8)]], pair_by="order")


def test_an_exact_name_wins_across_the_two_sides():
    report, trials = recorded("at the response", people=1, count=8)
    report["RT"] = trials["rt"].to_numpy()[report["TRIAL_INDEX"] - 1] - 7
    assert list(read(report, trials).trials["rt"]) == list(trials["rt"])
    assert list(read(report, trials, rt="RT").trials["rt"]) == list(trials["rt"] - 7)


@pytest.mark.parametrize("practice_tracked", [False, True])
@pytest.mark.parametrize("numbers", ["none", "restart", "only of the task"])
def test_keep_applies_before_trials_are_counted(numbers, practice_tracked):
    report, trials = recorded("at the response", people=2, count=8)
    main = trials["trial"] > 3
    right = joined(read(report, trials, keep="trial > 3"))
    trials["phase"] = np.where(main, "task", "practice")
    trials["trial"] = np.where(main, trials["trial"] - 3, trials["trial"])
    trials["trial"] = trials["trial"].where(main | (numbers == "restart"))
    screens = pd.DataFrame({"subject": ["p0", "p0", None], "phase": "instructions"})
    screens.loc[1, ["rt", "choice"]] = [5120, "space"]
    trials = pd.concat([screens[:2], trials, screens[2:]])
    trials = trials.drop(columns="trial") if numbers == "none" else trials
    report = report if practice_tracked else report[report["TRIAL_INDEX"] > 3]
    assert joined(read(report, trials, keep="phase == 'task'", pair_by="order")) == right


@pytest.mark.parametrize("restart", [False, True])
def test_tracked_practice_is_left_out_with_its_gaze(restart):
    report, trials = recorded("jittered", people=2, count=8)
    right = joined(read(report[report["TRIAL_INDEX"] > 3], trials[trials["trial"] > 3]))
    trials["practice"] = 1 * (trials["trial"] <= 3)
    for table, name in ((report, "TRIAL_INDEX"), (trials, "trial")):
        table[name] -= 3 * restart * (table[name] > 3)
    assert joined(read(report, trials, keep="practice == 0")) == right


def test_a_stimulus_that_seems_to_come_late_is_asked_about():
    report, trials = recorded("at the response", people=1, count=8)
    late = report.assign(CURRENT_FIX_START=report["CURRENT_FIX_START"] + 480)
    with pytest.raises(gd.InputError, match="stimulus_delay, which may be 0"):
        read(late, trials)
    assert joined(read(late, trials, stimulus_delay=480)) == joined(read(report, trials))
