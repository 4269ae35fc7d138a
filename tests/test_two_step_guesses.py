"""Wherever the two-step reader would guess, the data prove the guess or the user is asked."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from two_step_cases import NATIVE, choice_table, plain_learner, with_gaze

import gazedrift as gd
from gazedrift import two_step
from gazedrift.cli import main

FAULTS = Path(__file__).parent / "faults/two_step"
PARAMS = {"alpha": 0.4, "lam": 0.6, "p": 0.25, "w": 0.7, "beta": 5}
CLEAN = pd.read_csv(FAULTS / "clean.csv")  # 4 simulated people, 100 trials each
RIGHT = pytest.approx(-314.04287, abs=1e-5)
UNNUMBERED = CLEAN.drop(columns="trial")


def loglik(source, **options):
    return gd.loglik(two_step.Hybrid(), two_step.read(source, **options), PARAMS).sum()


def plain(table):
    return pytest.approx(plain_learner(table, PARAMS)["loglik"].sum())


def shuffled(table):
    return table.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "name", ["clean", "group_named_practice", "practice_says_real", "cell_of_several_lines"]
)
def test_an_unused_column_changes_nothing(name):
    assert loglik(FAULTS / f"{name}.csv") == RIGHT


def test_a_counter_that_contradicts_the_rows_is_named_and_can_be_used_or_ignored(tmp_path, capsys):
    path = FAULTS / "trial_num_shuffled.csv"
    assert main(["two-step", str(path), "--out", str(tmp_path)]) == 1
    assert "--column trial=trial_num" in capsys.readouterr().err
    assert loglik(path, columns={"trial": "trial_num"}) == RIGHT
    assert loglik(UNNUMBERED.assign(trial_num=CLEAN["trial"])) == RIGHT
    backwards = UNNUMBERED.assign(trial_num=-CLEAN["trial"])
    assert loglik(backwards, columns={"trial_num": ""}) == RIGHT  # as --column trial_num= gives


SECONDS = pd.to_timedelta(7.3 * CLEAN["trial"], "s")


@pytest.mark.parametrize(
    ("name", "values", "rows"),
    [
        ("Durchgang", CLEAN["trial"], shuffled),
        ("t", CLEAN["trial"], lambda table: table[::-1]),
        ("n", CLEAN["trial"], lambda table: table.iloc[np.roll(np.arange(400), 50)]),
        ("when", SECONDS.dt.total_seconds(), shuffled),
        ("onset", SECONDS.dt.total_seconds(), shuffled),
        ("saved", (pd.Timestamp("2024-05-01") + SECONDS).astype(str), shuffled),
        ("trialNr", (CLEAN["trial"] - 1) % 50, lambda table: table),
        ("trialNr", (CLEAN["trial"] - 1) % 50, lambda table: table.sort_values("trialNr")),
        ("block", (CLEAN["trial"] > 50) + 1, lambda t: t.sort_values("block", ascending=False)),
    ],
)
def test_rows_are_not_taken_in_an_order_that_a_column_contradicts(name, values, rows):
    with pytest.raises(gd.InputError, match=f"column '{name}' contradicts the order of the rows"):
        two_step.read(rows(UNNUMBERED.assign(**{name: values})))


def test_named_blocks_are_not_taken_in_an_order_that_a_clock_contradicts():
    table = CLEAN.assign(
        block=np.where(CLEAN["trial"] > 50, "post", "pre"),
        trial=(CLEAN["trial"] - 1) % 50,
        timestamp=SECONDS.dt.total_seconds(),
    )
    assert loglik(table) == RIGHT
    with pytest.raises(gd.InputError, match="'timestamp' contradicts"):
        two_step.read(table.sort_values(["subject", "block", "trial"]))


@pytest.mark.parametrize("name", ["final_state", "world"])
def test_a_state_that_contradicts_the_derived_one_is_refused(name):
    table = pd.read_csv(FAULTS / "first_choice_is_a_side.csv").rename(columns={"final_state": name})
    with pytest.raises(gd.InputError, match=f"'{name}' seems to hold the state.*which side"):
        two_step.read(table)
    with pytest.raises(gd.InputError, match="which side"):
        two_step.read(table, columns={"state": name})
    assert loglik(table.assign(choice1=CLEAN["choice1"])) == RIGHT


def test_one_persons_sides_are_found_among_the_others_symbols():
    table = choice_table(people=8, trials=200)[NATIVE]
    sides = np.random.default_rng(0).integers(1, 3, len(table))
    with pytest.raises(gd.InputError, match=r"subject 3 lead to both states.*which side"):
        two_step.read(table.assign(choice1=table["choice1"].mask(table["subject"] == 3, sides)))


def test_transitions_that_contradict_the_derived_ones_are_refused():
    table = choice_table(people=4, trials=200)
    table = table[NATIVE].assign(kind=np.take(["rare", "common"], table["common"]))
    assert loglik(table.assign(transition=table["state"])) == plain(table)
    reversal = table.assign(state=table["state"].mask(table["trial"] > 170, 3 - table["state"]))
    with pytest.raises(gd.InputError, match="'kind' seems to say which transitions"):
        two_step.read(reversal)


def test_four_symbols_are_not_paired_against_the_transitions():
    interleaved = CLEAN.assign(choice2=2 * CLEAN["choice2"] + CLEAN["state"] - 2)
    with pytest.raises(gd.InputError, match="not those of one state"):
        two_step.read(interleaved.drop(columns="state"))


def test_a_short_run_does_not_follow_others_who_are_counterbalanced():
    table = choice_table(people=6)
    usual = table[table["common"] == 1].groupby("subject").head(4)
    even = table.groupby(["subject", "common"]).head(1)
    table = pd.concat([table.query("subject < 5"), usual.query("subject == 5")])[NATIVE]
    both = pd.concat([table, even.query("subject == 6")[NATIVE]])
    steps = two_step.read(
        both.assign(state=both["state"].mask(both["subject"].isin([1, 2, 5]), 3 - both["state"]))
    )
    assert gd.loglik(two_step.Hybrid(), steps, PARAMS).sum() == plain(table)
    assert list(steps.excluded["subject"]) == [6, 6]


def test_two_bad_trials_are_excluded_and_listed():
    path = FAULTS / "one_state_0_one_reward_empty.csv"
    listed = [[1, 18, "no valid state"], [3, 31, "no valid reward"]]
    assert two_step.read(path).excluded.to_numpy().tolist() == listed
    assert loglik(path) == plain(CLEAN.drop([17, 230]))


@pytest.mark.parametrize(
    ("column", "value", "without"),
    [
        *(("state", value, []) for value in (None, -1, 9)),
        *(("reward", value, []) for value in ("NA", -1, 99)),
        ("common", None, ["state"]),
        ("common", "flip", []),
        ("choice2", "flip", []),
    ],
)
def test_a_few_bad_trials_of_any_kind_do_not_stop_a_study(column, value, without):
    table = CLEAN.assign(
        common=(CLEAN["state"] == CLEAN["choice1"]) * 1,
        choice2=CLEAN["choice2"] + (2 * CLEAN["state"] - 2) * (column == "choice2"),
    ).astype({column: object})
    bad = [3, 40, 150]
    flipped = (1 if column == "common" else 5) - table.loc[bad, column]
    table.loc[bad, column] = flipped if value == "flip" else value
    table = table.drop(columns=without)
    assert list(two_step.read(table).excluded["trial"]) == [4, 41, 51]
    assert loglik(table) == plain(CLEAN.drop(bad))


def test_training_that_is_half_of_the_task_is_not_dropped_unasked():
    table = CLEAN.assign(phase=np.where(CLEAN["trial"] > 50, "test", "training"))
    with pytest.raises(gd.InputError, match=r"--column practice=phase.*--column practice=\)"):
        two_step.read(table)
    assert loglik(table, columns={"practice": None}) == RIGHT
    assert loglik(table, columns={"practice": "phase"}) == plain(CLEAN.query("trial > 50"))


def test_practice_in_files_of_its_own_and_someone_who_left_after_it():
    practice = CLEAN.query("trial <= 8").assign(part="practice")
    dropout = practice.query("subject == 1").assign(subject=5)
    sources = [CLEAN.assign(part="main"), practice, dropout]
    assert loglik(sources) == loglik(pd.concat(sources)) == RIGHT
    assert len(two_step.read(sources).excluded) == 40


def test_any_column_can_be_ignored():
    odd = CLEAN.assign(gaze="good", color1="red", session=CLEAN["trial"] % 7, Missed=CLEAN["trial"])
    assert loglik(odd, columns=dict.fromkeys(["gaze", "color_1", "session", "Missed"])) == RIGHT
    with pytest.raises(gd.InputError, match="Did you mean 'session'"):
        two_step.read(odd, columns={"sesion": None})


def test_fixations_are_not_taken_in_an_order_that_is_contradicted():
    table = with_gaze().to_table()
    table["fix_num"] = table.groupby(["subject", "trial"]).cumcount()
    assert len(two_step.read(table).fixations) == table["gaze"].notna().sum()
    with pytest.raises(gd.InputError, match=r"column 'fix_num'.* contradicts the order"):
        two_step.read(table[::-1])
    with pytest.raises(gd.InputError, match="returns to a stage that had ended"):
        two_step.read(shuffled(table.drop(columns="fix_num")))
    from_zero = (
        table["gaze"]
        .astype(object)
        .mask(table["subject"] == 2, table["gaze"].map({"1": "0", "2": "1"}).astype(object))
    )
    with pytest.raises(gd.InputError, match="'0' seems to be a symbol"):
        two_step.read(table.assign(gaze=from_zero))


def in_own_codes(own, rng, layout):
    """One person's trials, counterbalanced and with codes of their own."""
    state = 3 - own["state"] if rng.random() < 0.5 else own["state"]
    first, pictures = rng.permutation(list("abcdef"))[:2], rng.permutation(list("uvwxyz"))[:4]
    coded = own.assign(
        choice1=np.take(first, own["choice1"] - 1),
        state=state + rng.choice([0, 1]),
        choice2=np.take(pictures, 2 * state + own["choice2"] - 3),
        reward=own["reward"] * rng.choice([1, 5, 25]),
    )
    if layout == "common":
        coded = coded.assign(choice2=own["choice2"], common=(own["state"] == own["choice1"]) * 1)
    return coded.drop(columns={"common": ["state"], "unnumbered": ["trial"]}.get(layout, []))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("layout", ["state", "common", "unnumbered"])
def test_several_people_in_one_file_equal_separate_files(tmp_path, layout, seed):
    rng, paths = np.random.default_rng(seed), [tmp_path / f"{n}.csv" for n in range(5)]
    people = [in_own_codes(own, rng, layout) for _, own in CLEAN.groupby("subject")]
    together = pd.concat(people).sort_index(key=lambda row: row % 100, kind="stable")
    for table, path in zip([together, *people], paths, strict=True):
        table.to_csv(path, index=False)
    assert [loglik(paths[0]), loglik(paths[1:]), sum(map(loglik, paths[1:]))] == [RIGHT] * 3


def test_each_persons_times_may_have_their_own_unit():
    steps = with_gaze()
    table = steps.to_table()
    table.loc[table["subject"] > 1, ["rt1", "rt2", "duration"]] /= 1000
    again = two_step.read(table)
    assert list(again.trials["rt1"]) == pytest.approx(list(steps.trials["rt1"]))
    assert list(again.fixations["duration"]) == pytest.approx(list(steps.fixations["duration"]))


def test_one_persons_trials_are_not_split_by_the_case_of_their_name():
    own = CLEAN.query("subject == 1")
    with pytest.raises(gd.InputError, match="'anna' and 'ANNA'"):
        two_step.read(own.assign(subject=np.where(own["trial"] > 50, "ANNA", "anna")))


def test_a_symbol_that_one_file_lacks_keeps_its_number():
    table = CLEAN.assign(common=(CLEAN["state"] == CLEAN["choice1"]) * 1)
    table = table.query("subject != 2 or choice1 == 2")
    named = table.assign(choice1=table["choice1"].map({1: "ant", 2: "bee"}))
    steps = two_step.read([own for _, own in named.groupby("subject")])
    assert list(steps.trials["choice1"]) == list(table["choice1"])


NAMES = [
    "group", "note", "state_anxiety", "mood_state", "transition", "order",
    "stimulus", "reason", "row", "w", "rt", "time", "start", "duration", "stage",
]  # fmt: skip
WORDS = ["practice", "Practice block", "training", "tutorial", "real", "missed", "rare", "NA"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("layout", ["state", "common", "unnumbered"])
def test_unused_covariates_change_nothing_whatever_their_names_and_wording(layout, seed):
    rng, person = np.random.default_rng(seed), CLEAN["subject"] - 1
    kinds = [
        lambda: rng.choice(WORDS, 4)[person],
        lambda: rng.choice(rng.choice(WORDS, 2, replace=False), 400),
        lambda: rng.integers(0, 2, 400),
        lambda: rng.random(400),
        lambda: rng.permutation(400) % 100,
        lambda: np.concatenate([rng.permutation(100) for _ in range(4)]),
        lambda: CLEAN["choice2"],
        lambda: CLEAN["state"].shift(),
    ]
    covariates = {name: kinds[rng.integers(len(kinds))]() for name in NAMES}
    # These names mean something in a column that changes from trial to trial.
    for name in ("phase", "trial_type", "practice", "is_practice", "missed", "condition"):
        values = [["practice", "real"], ["training", "tutorial", "none"], [0, 1], [0, 1, 2, 5]]
        covariates[name] = rng.permutation(np.resize(values[rng.integers(4)], 4))[person]
    table = in_own_codes(CLEAN, rng, layout).assign(**covariates)
    assert loglik(table) == RIGHT


@pytest.mark.parametrize(
    ("delimiter", "empty"), [(",", ""), (",", ",,,,,,"), (";", "  "), ("\t", "\t" * 6)]
)
def test_learned_values_join_onto_the_file_as_pandas_reads_it(tmp_path, delimiter, empty):
    lines = CLEAN.assign(note="").to_csv(sep=delimiter, index=False).splitlines()
    lines[4] += '"two\n\nlines"'
    for at in (401, 250, 9, 9, 1):
        lines.insert(at, empty)
    lines.insert(100, "")
    (path := tmp_path / "task.csv").write_text("\n".join(lines))
    values = two_step.learned_values(gd.fit(two_step.Hybrid(), two_step.read(path), fix=PARAMS))
    theirs = pd.read_csv(path, sep=delimiter)
    right = plain_learner(CLEAN, PARAMS)["error2"].to_numpy()
    assert values.index.equals(theirs.index)
    assert theirs.join(values["error2"]).dropna(subset="trial")[
        "error2"
    ].to_numpy() == pytest.approx(right)
    assert CLEAN.merge(values, on=["subject", "trial"])["error2"].to_numpy() == pytest.approx(right)


def test_notes_name_files_without_their_folders(tmp_path):
    table = choice_table()[NATIVE].assign(rt1=0.45, rt2=0.61)
    table.to_csv(tmp_path / "task.csv", index=False)
    notes = two_step.read(tmp_path / "task.csv").notes
    assert notes[0].startswith("task.csv: rt read as seconds")
    assert tmp_path.name not in " ".join(notes)


def guessers(people, trials, seed, stay=0.5):
    """Simulated people who learn nothing, and repeat their choices with the chance `stay`."""
    rng, shape = np.random.default_rng(seed), (people, trials)
    first, second = (np.cumsum(rng.random(shape) > stay, axis=1).ravel() % 2 for _ in range(2))
    common = (rng.random(len(first)) < 0.7) * 1
    subject, trial = np.indices(shape).reshape(2, -1) + 1
    state, reward = np.where(common, first, 1 - first), rng.integers(0, 2, len(first))
    own = {"choice1": first + 1, "state": state + 1, "choice2": second + 1, "reward": reward}
    return pd.DataFrame({"subject": subject, "trial": trial, **own, "common": common})


def test_someone_who_repeats_both_choices_does_not_upset_the_pairing_of_four_symbols():
    table = guessers(4, 200, seed=0, stay=0.99)
    four = table.assign(choice2=table["choice2"] + 2 * table["state"] - 2)
    steps = two_step.read(four.drop(columns=["state", "common"]))
    assert list(steps.trials["state"]) == list(table["state"])


@pytest.mark.parametrize("people", [20, 300])
def test_a_run_of_rare_transitions_is_not_taken_for_counterbalancing(people):
    table = guessers(people, 20, seed=1)
    table.loc[:19, "common"] = (np.arange(20) % 3 == 0) * 1  # 7 of 20, as befalls 1 in 800
    table["state"] = table["choice1"].where(table["common"] == 1, 3 - table["choice1"])
    assert list(two_step.read(table.drop(columns="common")).trials["common"]) == list(
        table["common"]
    )


def test_covariates_are_let_be_though_the_choices_cannot_vouch_for_the_rows():
    table, rng = guessers(3, 100, seed=2), np.random.default_rng(3)
    late = pd.Timestamp("2024-05-01 23:55") + pd.to_timedelta(7 * table["trial"], "s")
    covariates = {
        "stimulus": np.concatenate([rng.permutation(100) for _ in range(3)]),
        "stim2_onset": 1 + rng.random(300),
        "update": rng.normal(size=300),
        "onset_in_scan": 7 * (table["trial"] % 34) + rng.random(300) + table["trial"] // 34 * 2,
        "clock": late.dt.strftime("%H:%M:%S"),
        "planets_swapped": rng.integers(0, 2, 300),
        "transition": table["common"],
    }
    assert loglik(table.drop(columns=["trial", "state"]).assign(**covariates)) == plain(table)


def test_rows_for_screens_of_instructions_are_left_out(tmp_path):
    screens = pd.DataFrame({"subject": [1, None], "welcome.keys": "space"})
    pd.concat([screens, CLEAN, screens]).to_csv(tmp_path / "raw.csv", index=False)
    assert loglik(tmp_path / "raw.csv") == RIGHT
    assert "raw.csv: left out 4 rows" in two_step.read(tmp_path / "raw.csv").notes[0]


def test_a_trial_without_a_key_gets_advice_that_this_reader_takes():
    table = CLEAN.assign(session=pd.Series(["a"] * 399))
    with pytest.raises(gd.InputError, match=r"without a session.*--column session=\)"):
        two_step.read(table)
