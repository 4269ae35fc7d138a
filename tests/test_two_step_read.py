import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from two_step_cases import (
    DECIDING,
    LEARNING,
    NATIVE,
    TABLE_1,
    choice_table,
    plain_learner,
    with_gaze,
)

import gazedrift as gd
from gazedrift import two_step

MODEL = two_step.Hybrid()


def loglik(source, **options):
    return gd.loglik(MODEL, two_step.read(source, **options), TABLE_1)


def expected(table):
    return pytest.approx(plain_learner(table, TABLE_1)["loglik"].to_numpy())


@given(
    first=st.sampled_from([(1, 2), (0, 1), ("A", "B"), (37, 39)]),
    second=st.sampled_from(
        ["0/1", "1/2", "1-4", "1-4 and state", "1/3 and 2/4", "words", "common"]
    ),
    missed=st.sampled_from([0, -1, -99, None, "NA"]),
    reward=st.sampled_from([(0, 1), (-1, 1), (0, 25), (False, True), ("no", "yes")]),
    crossed=st.sets(st.integers(1, 3)),
    seed=st.integers(0, 99),
)
def test_any_coding_gives_the_same_likelihood(
    first, second, missed, reward, crossed, seed, tmp_path_factory
):
    clean, rng = choice_table()[[*NATIVE, "common"]], np.random.default_rng(seed)
    state = clean["state"].mask(clean["subject"].isin(crossed), 3 - clean["state"])
    coded = clean[NATIVE].assign(
        choice1=np.take(first, clean["choice1"] - 1),
        state=state,
        reward=np.take(reward, clean["reward"]),
    )
    if second == "0/1":
        coded["choice2"] -= 1
    elif second == "words":
        coded["choice2"] = np.take(["cat", "dog", "ant", "bee"], 2 * state + clean["choice2"] - 3)
    elif second == "1/3 and 2/4":
        coded["choice2"] = 2 * clean["choice2"] + state - 2
    elif second.startswith("1-4"):
        coded["choice2"] += 2 * state - 2
    if second in ("1-4", "common"):
        del coded["state"]
    if second == "common":
        coded["common"] = np.take(["rare", "common"], clean["common"])
    if missed == 0 and (second == "0/1" or first == (0, 1)):
        missed = None
    coded, lost = coded.astype(object), rng.random(len(clean)) < 0.05
    coded.loc[lost, "choice2"] = missed
    coded.loc[lost & (rng.random(len(clean)) < 0.5), coded.columns[2:]] = missed
    path = tmp_path_factory.mktemp("coded") / "task.csv"
    coded.sample(frac=1, random_state=seed).to_csv(path, index=False)

    steps = two_step.read(path)
    order = np.lexsort((steps.trials["trial"], steps.trials["subject"]))
    assert gd.loglik(MODEL, steps, TABLE_1)[order] == expected(clean[~lost])
    assert list(steps.excluded["reason"]) == ["no response"] * lost.sum()


def test_hbayesdm_layout_and_a_mapping(tmp_path):
    clean = choice_table()
    theirs = pd.DataFrame(
        {
            "subjID": clean["subject"],
            "level1_choice": clean["choice1"],
            "level2_choice": clean["choice2"] + 2 * clean["state"] - 2,
            "reward": clean["reward"],
        }
    )
    theirs.to_csv(tmp_path / "task.txt", sep="\t", index=False)
    assert loglik(tmp_path / "task.txt") == expected(clean)
    renamed = clean[NATIVE].rename(columns={"reward": "Won", "subject": "ID"}).assign(reward=7)
    assert loglik(renamed, columns={"reward": "Won", "subject": "ID"}) == expected(clean)
    with pytest.raises(gd.InputError, match=r"no column 'subject'.*columns="):
        two_step.read(renamed)


def test_kools_file_lists_the_people_left_out(tmp_path):
    clean = choice_table()
    names = {"state": "state2", "reward": "win"}
    people = [
        {name: column.to_numpy() for name, column in own[NATIVE[1:]].rename(columns=names).items()}
        for _, own in clean.groupby("subject")
    ]
    savemat(tmp_path / "groupdata.mat", {"groupdata": {"subdata": people, "i": [1, 3]}})
    steps = two_step.read(tmp_path / "groupdata.mat")
    assert gd.loglik(MODEL, steps, TABLE_1) == expected(clean[clean["subject"] != 2])
    assert set(steps.excluded["subject"]) == {2}
    assert loglik(tmp_path / "groupdata.mat", everyone=True) == expected(clean)
    (tmp_path / "other.mat").write_text("not MATLAB's")
    with pytest.raises(gd.InputError, match=r"other.mat cannot be read as a MAT file"):
        two_step.read(tmp_path / "other.mat")


@pytest.mark.parametrize(
    "mark",
    [
        {"practice": 1},
        {"phase": "Practice"},
        {"block": "training"},
        {"is_practice": 1},
        {"part": "Practice block 2"},
    ],
)
def test_practice_rows_teach_nothing_and_are_listed(mark):
    clean = choice_table()[NATIVE]
    practice = clean[clean["trial"] <= 5].assign(choice1=8, **mark)
    main = clean.assign(**{name: 0 if "practice" in name else "main" for name in mark})
    steps = two_step.read(pd.concat([practice, main]))
    assert gd.loglik(MODEL, steps, TABLE_1) == expected(clean)
    assert len(steps.excluded) == 15


def test_learning_carries_over_blocks_and_starts_afresh_in_sessions_and_conditions():
    clean = choice_table()[NATIVE]
    half, restarting = (clean["trial"] > 40) + 1, (clean["trial"] - 1) % 40
    afresh = expected(clean.assign(condition=half))
    assert loglik(clean.assign(block=half, trial=restarting)) == expected(clean)
    assert loglik(clean.assign(block=np.take(["z", "a"], half - 1), trial=restarting)) == expected(
        clean
    )
    assert loglik(clean.assign(session=half, trial=restarting)) == afresh
    assert loglik(clean.assign(condition=half, trial=restarting)) == afresh
    assert loglik(clean.assign(condition=half)) == afresh
    assert loglik(clean.assign(condition=clean["trial"] % 3)) == expected(clean)
    with pytest.raises(gd.InputError, match=r"twice.*'session'.*'block'"):
        two_step.read(clean.assign(trial=restarting))


def test_several_files_and_names_that_look_like_numbers(tmp_path):
    clean = choice_table(people=2)[NATIVE]
    for name, (_, own) in zip(("007", "7"), clean.groupby("subject"), strict=True):
        own.assign(subject=name).to_csv(tmp_path / f"{name}.csv", index=False, sep=";")
    files = sorted(tmp_path.iterdir())
    assert loglik(files) == expected(clean)
    with pytest.raises(gd.InputError, match="two tables have subject 007, trial 1"):
        two_step.read(files[0], files[0])


def changed(column, value, row=7):
    table = choice_table(people=6, conditions=(2,)).astype({column: object})
    table.loc[slice(None) if row is None else row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (changed("choice1", 3), "row 7, column 'choice1': '3' is one of the codes"),
        (changed("choice2", "x"), "row 7, column 'choice2'"),
        (changed("reward", "x"), "row 7, column 'reward'"),
        (changed("reward", np.arange(480) % 5, None), "Graded rewards"),
        (changed("reward", np.arange(480) % 97 * (np.arange(480) % 2), None), "Graded rewards"),
        (changed("reward", np.resize([1, None], 480), None), "row 1, column 'reward'.*too many"),
        (changed("state", None, range(80, 100)), "row 80, column 'state'.*too many"),
        (changed("trial", 1.5), "not a whole number"),
        (changed("color_1", 25), "row 7, column 'color_1'.*not a deviation"),
        (changed("p_reward_11", 65), "not a probability"),
        (changed("common", 1, None), "disagrees with choice1 and state"),
        (choice_table().eval("common = 1 - common"), "marked as rare"),
        (choice_table()[NATIVE].eval("choice2 = choice2 - 1 * (subject == 1)"), "too frequent"),
        (changed("subject", "#DIV/0!"), "without a subject"),
        (changed("choice2", None, None), "no usable trial"),
        (changed("choice1", np.resize([1, 1, 2, 2, 1], 480), None)[NATIVE], "on which side"),
        (changed("choice1", np.resize([-1, 1] * 20 + [0], 480), None), "too frequent"),
        (choice_table()[NATIVE].drop(columns="state"), "which state"),
        (choice_table(conditions=(2,)).drop(columns="color_2"), "needs both"),
    ],
)
def test_a_table_that_cannot_be_understood_says_why(table, message):
    with pytest.raises(gd.InputError, match=message):
        two_step.read(table)


def test_named_blocks_keep_their_order_however_the_rows_are_sorted():
    clean = choice_table()[NATIVE]
    number, restarting = (clean["trial"] - 1) // 5, (clean["trial"] - 1) % 5
    table = clean.assign(block=number.map("block{}".format), trial=restarting)
    assert loglik(table.sample(frac=1, random_state=0)).sum() == pytest.approx(loglik(clean).sum())
    table = clean.assign(block=np.where(number < 8, "pre", "post"), trial=(clean["trial"] - 1) % 40)
    steps = two_step.read(table)
    steps.trials = steps.trials.sort_values("block")
    assert gd.loglik(MODEL, steps, TABLE_1).sum() == pytest.approx(loglik(clean).sum())
    assert "pre then post" in steps.notes[0]
    with pytest.raises(gd.InputError, match="their order is unknown"):
        two_step.read(table.sample(frac=1, random_state=0))


def test_gaze_is_coded_as_the_choices_are():
    table = with_gaze().to_table()
    names = {1: "apple", 2: "barrel", "1": "apple", "2": "barrel"}
    named = table.assign(
        **{name: table[name].map(names) for name in ("choice1", "choice2", "gaze")}
    )
    assert two_step.read(named).fixations.equals(two_step.read(table).fixations)
    with pytest.raises(gd.InputError, match="'0' seems to be a symbol"):
        two_step.read(table.assign(gaze=table["gaze"].map({"1": "0", "2": "1"})))


def test_stated_codes_of_a_missed_trial():
    clean = choice_table()[NATIVE]
    coded = clean.assign(choice1=(2 * clean["choice1"] - 3).mask(clean.index == 9, 0))
    assert loglik(coded, missed=[0]) == expected(clean.drop(9))
    coded = clean.assign(
        choice1=clean["choice1"] - 1, choice2=clean["choice2"].mask(clean.index == 9, 0)
    )
    assert loglik(coded, missed=[0.0]) == expected(clean.drop(9))
    coded = clean.assign(
        missed=clean.index == 9, choice2=clean["choice2"].mask(clean.index == 9, 99)
    )
    assert loglik(coded.set_index(["subject", "trial"])) == expected(clean.drop(9))


@pytest.mark.parametrize("unit", [1, 1000])
def test_a_study_with_gaze_reads_back(tmp_path, unit):
    steps = with_gaze(conditions=(1, 2))
    table = steps.to_table()
    table[["rt1", "rt2", "duration"]] /= unit
    table.to_csv(tmp_path / "gaze.csv", index=False)
    again, joint = two_step.read(tmp_path / "gaze.csv"), two_step.HybridADDM()
    params = LEARNING | DECIDING
    assert gd.loglik(joint, again, params) == pytest.approx(gd.loglik(joint, steps, params))
    assert list(again.trials["rt2"]) == pytest.approx(list(steps.trials["rt2"]))
    assert (again.seed, len(again.fixations)) == (1, len(steps.fixations))


def test_fixations_are_ordered_clipped_and_joined_across_the_colour_bars():
    looks = [
        (2, "B", 100, 0),
        (1, "A", 200, 500),
        (1, "colour bar", 90, 400),
        (1, "A", 300, 100),
        (1, "B", 400, 700),
    ]
    table = pd.DataFrame(looks, columns=["stage", "gaze", "duration", "onset"])
    same = {"subject": 1, "choice2": "B", "state": 1, "reward": 1, "rt1": 900, "rt2": 500}
    unwatched = pd.DataFrame([same | {"trial": 2, "choice1": "A", "choice2": "A"}])
    steps = two_step.read(pd.concat([table.assign(trial=1, choice1="B", **same), unwatched]))
    first = steps.looks(1)
    assert (list(first.first), list(first.gaze), list(first.duration)) == (
        [0, 2, 2],
        [0, 1],
        [500, 200],
    )
    assert list(steps.fixations["gaze"]) == ["1", "color", "1", "2", "2"]
    with pytest.raises(gd.InputError, match="row 1, column 'gaze': 'left' is not a symbol"):
        two_step.read(
            table.assign(trial=1, **same | {"choice1": 1, "choice2": 1}).replace(
                {"A": "left", "B": 2}
            )
        )


def test_values_line_up_with_the_rows_that_were_read():
    clean = choice_table()[NATIVE]
    table = clean.assign(choice2=clean["choice2"].mask(clean.index % 17 == 3, 0), practice=0)
    table = pd.concat([table, clean[:4].assign(practice=1).set_axis(range(900, 904))])
    table = table.sample(frac=1, random_state=0)
    values = two_step.learned_values(gd.fit(MODEL, two_step.read(table), fix=TABLE_1))
    plain = plain_learner(clean[clean.index % 17 != 3], TABLE_1).iloc[:, :10]
    pd.testing.assert_frame_equal(values[plain.columns], plain.reindex(table.index))


def test_the_public_files(two_step_folder):
    steps = two_step.read(two_step_folder / "hbayesdm/ts_exampleData.txt")
    assert len(steps.trials) == 2190
    assert gd.loglik(MODEL, steps, TABLE_1).sum() == pytest.approx(-2314.102415, abs=1e-6)
    kool = two_step.read(two_step_folder / "kool2016/groupdata.mat")
    assert (kool.trials["subject"].nunique(), len(kool.trials) + len(kool.excluded)) == (
        197,
        206 * 125,
    )
