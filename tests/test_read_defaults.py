"""What reading keeps, says and refuses when it is given no options."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import gazedrift as gd

TRUTH = {"d": 2e-4, "sigma": 0.02, "theta": 0.3}
NOISE = gd.ADDM(blanks="noise")


def blinking(people=6, trials=30, seed=2):
    """Made-up rows, with many blanks of 150 ms, some empty looks and a few missed trials."""
    rng, rows = np.random.default_rng(seed), []
    for subject, trial in np.ndindex(people, trials):
        gaze = rng.choice(["left", "right"], rng.integers(2, 7))
        duration = rng.uniform(100, 500, len(gaze)) * (rng.random(len(gaze)) > 0.05)
        end = np.cumsum(duration + 150 * rng.integers(0, 2, len(gaze)))
        own = {"subject": subject + 1, "trial": trial + 1, "rt": end[-1] - 20}
        own |= {"choice": None if trial == subject + 3 else gaze[-1]}
        own |= {"value_left": rng.integers(9), "value_right": rng.integers(9)}
        rows.append(
            pd.DataFrame(own | {"gaze": gaze, "duration": duration, "onset": end - duration})
        )
    return pd.concat(rows, ignore_index=True)


@pytest.fixture(scope="module")
def table():
    return blinking()


def with_blank_rows(table):
    trial = table.groupby(["subject", "trial"])
    gap = table["onset"] - (trial["onset"].shift() + trial["duration"].shift()).fillna(0)
    blanks = table.assign(gaze=None, duration=gap.round(9).abs())
    return pd.concat([blanks, table]).sort_index(kind="stable").drop(columns="onset")


@pytest.mark.parametrize("form", [pd.DataFrame, with_blank_rows])
def test_noise_runs_on_through_the_blanks_that_merging_absorbed(table, form, tmp_path):
    data, apart = gd.read(form(table)), gd.read(form(table), merged_blank=0)
    assert len(data.fixations) < 0.9 * len(apart.fixations)
    right = gd.loglik(NOISE, apart, TRUTH)
    gd.write(data, tmp_path / "written.csv")
    gd.fit(gd.ADDM(), data).save(tmp_path / "fit.gazedrift")
    for same in (
        data,
        gd.read(data.to_table()),
        gd.read(tmp_path / "written.csv"),
        gd.read(apart.to_table(), merged_blank=200),
        gd.load(tmp_path / "fit.gazedrift").data,
    ):
        assert gd.loglik(NOISE, same, TRUTH) == pytest.approx(right, abs=1e-6)
    late = (data.trials["trial"] > 20).to_numpy()
    assert gd.loglik(NOISE, data.select(late), TRUTH) == pytest.approx(right[late], abs=1e-6)
    data.trials = data.trials[::-1]
    assert gd.loglik(NOISE, data, TRUTH) == pytest.approx(right[::-1], abs=1e-6)


def test_absorbed_blanks_move_with_a_fixation_that_is_clipped_or_merged_again():
    trial = {"subject": 1, "trial": 1, "rt": 1000, "choice": "a", "value_a": 2, "value_b": 1}
    looks = {"gaze": "a", "onset": [-100, 500], "duration": [500, 700]}
    given = pd.DataFrame(
        trial | looks | {"absorbed_blanks": ["150 to 200", "50 to 60, 600 to 650"]}
    )
    assert gd.read(given).fixations["absorbed_blanks"][0] == "50 to 100, 400 to 500, 550 to 560"
    with pytest.raises(gd.InputError, match="absorbed_blanks has 'some'"):
        gd.read(given.assign(absorbed_blanks="some"))


@pytest.mark.parametrize("mapping", [None, {"keep": "trial != subject"}])
def test_a_selection_of_people_is_as_if_they_were_read_alone(table, mapping, tmp_path):
    in_seconds = table[["rt", "duration", "onset"]] / 1000
    table = table.mask(table["subject"] == 1, table.assign(**in_seconds), axis=0)
    table = table.assign(gaze=table["gaze"].mask(table["subject"] == 6))  # lost altogether
    for name, own in table.groupby("subject"):
        own.to_csv(tmp_path / f"{name}.csv", index=False)
    whole = gd.read(tmp_path / "*.csv", mapping=mapping)
    gd.fit(gd.ADDM(), whole).save(tmp_path / "fit.gazedrift")
    alone = gd.read(tmp_path / "[23].csv", mapping=mapping)
    assert len(whole.notes) > len(alone.notes) > 2
    assert 0 < len(alone.excluded) < len(whole.excluded)
    for data in (whole, whole.select("subject > 1"), gd.load(tmp_path / "fit.gazedrift").data):
        part = data.select("subject in [2, 3]")
        assert part.notes == alone.notes
        assert part.excluded.to_numpy().tolist() == alone.excluded.to_numpy().tolist()
    assert whole.select("subject > 0").notes == whole.notes
    assert 6 in whole.select("trial > 5").excluded["subject"].tolist()


def test_a_count_that_cannot_be_split_says_whose_it_is(table):
    data = gd.read(table)
    data.repairs = None  # as in a file that an earlier version saved
    notes = data.select("subject < 4").select("subject < 3").notes
    assert notes == tuple(f"In the whole study, before selecting: {note}" for note in data.notes)


def test_names_that_differ_in_case_are_shown_to_be_two_people_or_refused(table):
    two = table[table["subject"] < 3]
    data = gd.read(two.assign(subject=np.where(two["subject"] == 1, "ANNA", "anna")))
    assert "'ANNA' and 'anna' differ only in case" in data.notes[0]
    one = table[table["subject"] == 1]
    for which in (one["trial"] > 15, one.index == 1):
        with pytest.raises(gd.InputError, match="'anna' and 'ANNA', whose trials could be one"):
            gd.read(one.assign(subject=np.where(which, "ANNA", "anna")))


def test_notes_name_files_without_their_folders(table, tmp_path):
    trials = table.drop(columns=["gaze", "duration", "onset"]).drop_duplicates()
    (tmp_path / "private").mkdir()
    with pd.ExcelWriter(tmp_path / "private" / "study.xlsx") as book:
        trials.assign(rt=trials["rt"] / 1000).to_excel(book, sheet_name="trials", index=False)
    looks = table[["subject", "trial", "gaze", "duration"]].to_csv(index=False)
    (tmp_path / "private" / "gaze.csv").write_text(f"{looks}Total,,,5\n")
    mapping = {"trials": tmp_path / "private" / "study.xlsx#trials"}
    data = gd.read(tmp_path / "private" / "gaze.csv", mapping=mapping)
    said = str([data.notes, data.understood])
    assert "private" not in said
    assert "gaze.csv with study.xlsx#trials: rt read as seconds" in said
    assert "row of totals" in said


@pytest.mark.parametrize("name", ["FixNum", "fixation_index", "start"])
def test_a_column_that_contradicts_the_order_of_rows_is_not_ignored(table, name):
    numbered = table.drop(columns="onset").assign(**{name: np.arange(len(table))})
    right = gd.read(numbered).fixations
    mixed = numbered.sort_values(["subject", "trial", "duration"])
    with pytest.raises(gd.InputError, match=f"out of order.*fix_num={name}"):
        gd.read(mixed)
    found = gd.read(mixed, mapping={"fix_num": name}).fixations
    assert found["duration"].tolist() == right["duration"].tolist()


def test_rows_sorted_by_option_are_refused(table):
    with pytest.raises(gd.InputError, match="sorted by gaze"):
        gd.read(table.drop(columns="onset").sort_values(["subject", "trial", "gaze"]))


def test_durations_in_frames_are_refused(table):
    frames = table.drop(columns="onset").assign(duration=(table["duration"] * 0.06).round())
    with pytest.raises(gd.InputError, match="samples or frames"):
        gd.read(frames)
    assert len(gd.read(frames, time_unit="ms").trials) > 150


def test_a_person_with_two_trials_in_seconds_is_noticed(table):
    few = table[table["trial"] < 3].query("subject == 1").assign(subject=9)
    with pytest.raises(gd.InputError, match="too short for milliseconds"):
        gd.read(pd.concat([table, few.assign(**few[["rt", "duration", "onset"]] / 1000)]))


def test_a_layout_keeps_a_column_whose_name_it_needs():
    own = {"subject": 1, "trial": 1, "rt": 900, "choice": 1, "leftrating": 3, "rightrating": 1}
    looks = {"roi": [1, 2], "event_duration": [300, 400], "duration": [1, 2]}
    found = gd.read(pd.DataFrame(own | looks)).fixations
    assert found[["duration", "other_duration"]].to_numpy().tolist() == [[300, 1], [400, 2]]


def test_everything_imports_and_reads_without_docstrings(table, tmp_path):
    table.to_csv(tmp_path / "study.csv", index=False)
    script = (
        "import importlib, pkgutil, sys, gazedrift as gd\n"
        "print(dict(gd.read(sys.argv[1]).understood)['layout'])\n"
        "for each in pkgutil.walk_packages(gd.__path__, 'gazedrift.'):\n"
        "    importlib.import_module(each.name)"
    )
    command = [sys.executable, "-OO", "-c", script, tmp_path / "study.csv"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stdout[:16]) == (0, "The native table"), run.stderr


def test_one_repeated_fix_num_does_not_hide_that_other_rows_are_out_of_order(table):
    numbered = table.drop(columns="onset").assign(fix_num=np.r_[1, 1 : len(table)])
    with pytest.raises(gd.InputError, match="out of order"):
        gd.read(numbered.sort_values(["subject", "trial", "duration"]))


@pytest.mark.parametrize("form", [pd.DataFrame, with_blank_rows])
@pytest.mark.parametrize("joined", [False, True])
def test_people_in_one_file_equal_people_in_files_of_their_own(table, tmp_path, form, joined):
    table = form(table).assign(age=lambda rows: rows["subject"].map({1: 20.5, 2: 30}))
    of_looks = [name for name in ("gaze", "duration", "onset") if name in table]
    parts = {"files": table}
    if joined:
        trials = table.drop(columns=of_looks).drop_duplicates()
        parts = {"files": table[["subject", "trial", *of_looks]], "trials": trials}
    for key, part in parts.items():
        part.to_csv(tmp_path / f"{key}.csv", index=False)
        for name, own in part.groupby("subject"):
            own.to_csv(tmp_path / f"{key}-{name}.csv", index=False)
    one, apart = (
        gd.read(tmp_path / f"files{end}", mapping={key: tmp_path / f"{key}{end}" for key in parts})
        for end in (".csv", "-*.csv")
    )
    pd.testing.assert_frame_equal(one.to_table(), apart.to_table())
    assert (one.notes, str(one.excluded)) == (apart.notes, str(apart.excluded))


@pytest.mark.parametrize(
    ("own", "options"),
    [
        ({"rightrating": 1, "leftrating": 3, "roi": 1, "event_duration": 300}, ["left", "right"]),
        ({"item_value_1": 1, "item_value_0": 3, "gaze_1": 0.5, "gaze_0": 0.5}, ["0", "1"]),
    ],
)
def test_a_layout_orders_its_options_whatever_the_order_of_columns(own, options):
    data = gd.read(pd.DataFrame([own | {"subject": 1, "trial": 1, "rt": 900, "choice": 1}]))
    assert (data.options, data.arrays.values.tolist()) == (options, [[3, 1]])


@pytest.mark.parametrize("columns", [["rt", "duration", "onset"], ["rt"], ["duration"], ["onset"]])
@pytest.mark.parametrize(("unit", "factor"), [("s", 1000), ("ms", 0.001)])
@pytest.mark.parametrize("stated", [False, True])
def test_a_person_in_another_unit_is_noticed(table, columns, unit, factor, stated):
    table = table.copy()
    table[["rt", "duration", "onset"]] /= 1000 if unit == "s" else 1
    table.loc[table["subject"] == 2, columns] *= factor
    with pytest.raises(gd.InputError, match=r"in one( unit|\.)"):
        gd.read(table, time_unit=unit if stated else None)


@pytest.mark.parametrize(("usual", "odd"), [(1, 1000), (1000, 1)])
def test_a_session_in_another_unit_is_noticed(table, usual, odd):
    unit = np.where((table["subject"] == 2) & (table["trial"] > 20), odd, usual)
    with pytest.raises(gd.InputError, match="several of this person's trials"):
        gd.read(table.assign(**table[["rt", "duration", "onset"]].div(unit, axis=0)))


def test_someone_who_holds_a_key_down_is_in_no_other_unit(table):
    held = table.drop_duplicates("trial").assign(subject=9, rt=2, duration=2, onset=0)
    assert 9 in set(gd.read(pd.concat([table, held]), time_unit="ms").trials["subject"])


@pytest.mark.parametrize("name", ["gaze_offset", "gaze_code", "begin", "dwell_n"])
def test_a_column_that_is_only_named_like_an_order_is_let_be(table, name):
    table, rng = table.drop(columns="onset"), np.random.default_rng(0)
    values = {
        "gaze_offset": rng.random(len(table)),
        "gaze_code": table["gaze"].map({"left": 1, "right": 2}),
        "begin": 1 - table.duplicated(["subject", "trial"]),
        "dwell_n": rng.integers(1, 4, len(table)),
    }
    found = gd.read(table.assign(**{name: values[name]})).fixations
    assert found["duration"].equals(gd.read(table).fixations["duration"])


def test_practice_in_a_block_that_only_the_behaviour_names_is_left_out_by_keep(table):
    looks = table[["subject", "trial", "gaze", "duration", "onset"]]
    trials = table.drop(columns=["gaze", "duration", "onset"]).drop_duplicates()
    practice = trials.query("trial < 4").assign(Block=1, Running="Practice", value_left=99)
    both = pd.concat([practice, trials.assign(Block=2, Running="Main")])
    data = gd.read(looks, mapping={"trials": both, "keep": "Running == 'Main'"})
    assert data.trials["value_left"].tolist() == gd.read(table).trials["value_left"].tolist()
