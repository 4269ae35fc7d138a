import json
import re

import numpy as np
import pandas as pd
import pytest
from cases import PAPER, as_data, native_table, random_cases

import gazedrift as gd
from gazedrift.cli import main

LAYOUTS = ["native", "hssm", "addm-toolbox", "glam"]


@pytest.fixture
def table():
    """The first trial looks at two attributes of the right option, and the second has a pause."""
    rows = [
        ("s7", "t1", 1000, "left", 3, 4, "right", 200, 100, "top"),
        ("s7", "t1", 1000, "left", 3, 4, "right", 100, 330, "bottom"),
        ("s7", "t1", 1000, "left", 3, 4, "left", 450, 500, "top"),
        ("s2", "t1", 1500, "right", 1, 6, "left", 300, 0, "top"),
        ("s2", "t1", 1500, "right", 1, 6, "left", 600, 900, "top"),
        ("s2", "t2", None, None, 1, 6, "left", 600, 0, "top"),
    ]
    names = "subject trial rt choice value_left value_right gaze duration onset attribute"
    return pd.DataFrame(rows, columns=names.split()).assign(d="easy")


def test_hssm_gets_alternating_onsets_in_seconds(table, tmp_path, caplog):
    result = gd.write(gd.read(table), tmp_path / "out.csv", "hssm")
    saved = pd.read_csv(tmp_path / "out.csv", converters={"sacc_array": json.loads})
    assert saved.to_dict("list") == result.table.to_dict("list") == {
        "subject": ["s7", "s2"], "trial": ["t1", "t1"], "rt": [0.75, 0.9], "response": [1, -1],
        "r1": [3, 1], "r2": [4, 6], "flag": [1, 0], "sacc_array": [[0, 0.3], [0]], "d": [2, 1],
        "sigma": [1, 1], "source_rt": [1000, 1500], "source_d": ["easy", "easy"],
    }  # fmt: skip
    for said in ("1 trial with 'no response'", "alternates: 2 fix", "attribute", "as source_d"):
        assert said in caplog.text


def test_the_toolbox_gets_rows_that_sum_to_the_response_time(table):
    result = gd.convert(gd.read(table), "addm-toolbox")
    assert result.tables["expdata.csv"].to_dict("list") == {
        "parcode": ["s7", "s2"], "trial": [0, 0], "rt": [1000, 1500], "choice": [-1, 1],
        "item_left": [3, 1], "item_right": [4, 6], "source_trial": ["t1", "t1"], "d": ["easy"] * 2,
    }  # fmt: skip
    assert result.tables["fixations.csv"].to_dict("list") == {
        "parcode": ["s7"] * 5 + ["s2"] * 3, "trial": [0] * 8, "fix_item": [0, 2, 0, 1, 0, 1, 0, 1],
        "fix_time": [100, 300, 100, 450, 50, 300, 600, 600],
    }  # fmt: skip
    assert "moved after both: 1 fixation" in str(result)
    with pytest.raises(gd.InputError, match="Take them from"):
        _ = result.table


def test_glambox_gets_numbers_from_zero_and_shares_that_sum_to_one(table):
    assert gd.convert(gd.read(table), "glam").table.to_dict("list") == {
        "subject": [0, 1], "trial": [0, 0], "choice": [0, 1], "rt": [1, 1.5],
        "item_value_0": [3, 1], "item_value_1": [4, 6], "gaze_0": [0.6, 1], "gaze_1": [0.4, 0],
        "share_on_options": [0.75, 0.6], "source_subject": ["s7", "s2"],
        "source_trial": ["t1", "t1"], "d": ["easy"] * 2,
    }  # fmt: skip


def test_the_native_table_holds_everything(table, tmp_path):
    table.loc[0:2, "rt"] = 2000
    data = gd.read(table, deadline=1400, max_gap=None)
    result = gd.write(data, tmp_path)
    again = gd.read(tmp_path / "fixations.csv", max_gap=None)
    pd.testing.assert_frame_equal(again.to_table(), data.to_table(), check_dtype=False)
    assert "max_gap=None (--max-gap inf), to keep the 1 trial" in str(result)


def test_an_edit_that_reading_would_undo_is_pointed_out(table):
    data = gd.read(table)
    del data.fixations["attribute"]
    assert "changes the likelihood: 1 fixation" in str(gd.convert(data))
    data.trials["rt"] /= 1000
    with pytest.raises(gd.InputError, match="s7, trial t1 needs an rt, in ms"):
        gd.convert(data)


@pytest.mark.parametrize("layout", LAYOUTS[1:])
def test_what_a_layout_cannot_hold_is_refused_by_name(table, layout, tmp_path):
    triples = native_table(random_cases(3, 3, seed=1))
    mixed = gd.read(triples, native_table(random_cases(3, 2, 1)).assign(subject=1, value_c=None))
    missed = gd.read(table, deadline=1600, max_gap=None)
    refused = [(missed, "missed deadline.*1 such trial.*s2, trial t2"), (mixed, "two o|2 and 3")]
    if layout != "glam":
        shares = gd.read(gd.convert(gd.read(table), "glam").table)
        refused += [(gd.read(triples), "two options.*offers 3"), (shares, "in their order")]
    for data, message in refused:
        with pytest.raises(gd.InputError, match=message):
            gd.write(data, tmp_path, layout)
    assert not list(tmp_path.iterdir())
    assert len(gd.write(missed.select("choice != ''"), tmp_path, layout).paths) > 0


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", [0, 2**62 + 1])
def test_simulated_data_stay_labelled(layout, seed, tmp_path):
    simulated = gd.simulate(gd.ADDM(), as_data(random_cases(6, 2, seed=1)), PAPER, seed=seed)
    result = gd.write(simulated, tmp_path, layout)
    assert all("simulation_seed" in pd.read_csv(path) for path in result.paths)
    assert gd.read(list(result.paths)).seed == simulated.seed


@pytest.mark.parametrize("layout", LAYOUTS)
def test_names_stay_text_in_spreadsheets(table, layout, tmp_path):
    names = {"left": "+1", "s7": "=1+1", "s2": "<b>x</b>"}
    data = gd.read(table.replace(names).rename(columns={"value_left": "value_+1"}))
    result = gd.write(data, tmp_path, layout)
    for path in result.paths:
        cells = pd.read_csv(path, dtype=str).stack()
        assert not cells.str.match("[=+]").any()
    assert re.search(r"apostrophe, so that spreadsheets take it as text: .*=1\+1", str(result))
    assert np.allclose(gd.read(list(result.paths)).arrays.dwell(), data.arrays.dwell())


def test_bad_arguments(table, tmp_path):
    data = gd.read(table)
    (tmp_path / "old.csv").write_text("mine")
    for arguments, message in [
        ((data, tmp_path / "old.csv"), "no record of writing"),
        ((data, tmp_path / "new.csv", "hsm"), "Did you mean 'hssm'"),
        ((data, tmp_path / "new.xlsx"), "written as CSV"),
        ((data, tmp_path / "new.csv", "addm-toolbox"), "Give a folder"),
        ((table, tmp_path), "not a DataFrame"),
        ((data.select("rt < 0"), tmp_path), "no trial"),
    ]:
        with pytest.raises(gd.InputError, match=message):
            gd.write(*arguments)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_other_data_replace_a_converted_table_only_on_request(table, tmp_path):
    whole, path = gd.read(table), tmp_path / "study.csv"
    gd.write(whole, path)
    with pytest.raises(gd.InputError, match="overwrite=True"):
        gd.write(whole.select("rt > 1200"), path)
    assert len(gd.read(path).trials) == 2
    gd.write(whole.select("rt > 1200"), path, overwrite=True)
    assert len(gd.read(path).trials) == 1


def test_the_command_keeps_trials_and_never_overwrites_its_input(
    table, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    table.to_csv("study.csv", index=False)
    for _ in range(2):
        assert main(["convert", "study.csv", "--to", "addm-toolbox", "--out", "pair"]) == 0
    assert main(["convert", "pair/*.csv", "--out", "one.csv", "--keep", "subject == 's2'"]) == 0
    assert "Left out by --keep: 1 trial" in capsys.readouterr().out
    assert list(gd.read("one.csv").fixations["duration"]) == [300, 600]

    (tmp_path / "study.toml").write_text('files = "pair/f*.csv"\ntrials = "pair/expdata.csv"')
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.csv")}
    for arguments in (
        "study.csv --out pair/../study.csv",
        "pair/*.csv --out pair",
        "study.toml --out pair/expdata.csv",
        "pair/fixations.csv --map trials=pair/expdata.csv --out pair/expdata.csv",
    ):
        assert main(["convert", *arguments.split()]) == 1
        assert "is one of the files to read" in capsys.readouterr().err
    assert main(["convert", "study.csv", "--out", "one.csv", "--keep", "rt < 5"]) == 1
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.csv")}


def test_a_condition_selects_trials_with_their_fixations(table):
    data = gd.read(table)
    for condition in ("rt > 1200", "choice == 'right' and d == 'easy'", "not value_left in [3]"):
        assert list(data.select(condition).fixations["duration"]) == [300, 600]
    for condition, message in {
        "rtt > 1": "Did you mean 'rt'",
        "rt": "In the selection.*needs a comparison",
        "rt = 1": "== to compare",
        "subject > 1": "'s7' is not a number",
        "len(rt) > 1": "no function",
    }.items():
        with pytest.raises(gd.InputError, match=message):
            data.select(condition)


def test_select_keeps_the_paths_of_its_trials():
    simulated = gd.simulate(gd.ADDM(), as_data(random_cases(4, 2, 1)), PAPER, seed=1, paths=True)
    part, paths = simulated.select("trial > 2"), simulated.paths
    pd.testing.assert_frame_equal(part.paths, paths[paths["trial"] > 2].reset_index(drop=True))
    assert part.seed == 1


def test_trials_may_be_filtered_and_sorted_directly():
    data, model = as_data(random_cases(8, 2, seed=1), people=2), gd.ADDM()
    expected, rows = gd.loglik(model, data, PAPER), [6, 1, 3]
    part = data.select("trial in [6, 1, 3]")
    data.trials = data.trials.iloc[rows]
    assert list(gd.loglik(model, data, PAPER)) == list(expected[rows])
    assert str(data) == str(part)
    for layout in LAYOUTS[:3]:
        again = gd.read(list(gd.convert(data, layout).tables.values()))
        np.testing.assert_allclose(np.sort(gd.loglik(model, again, PAPER)), np.sort(expected[rows]))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda trials: trials.assign(trial=trials["trial"] + 1), "no fixation under that name"),
        (lambda trials: trials.iloc[[0, 0]], "listed twice"),
        (lambda trials: trials.drop(columns="choice"), "lost their column 'choice'"),
        (lambda trials: trials.drop(columns="subject"), "lost their column 'subject'"),
        (lambda trials: trials.rename(columns={"value_a": "value_z"}), "not on offer|no offered"),
    ],
)
def test_an_edit_that_breaks_the_link_is_an_error(edit, message):
    data = as_data(random_cases(4, 2, seed=1))
    data.trials = edit(data.trials)
    with pytest.raises(gd.InputError, match=message):
        gd.loglik(gd.ADDM(), data, PAPER)


def test_leaving_out_the_end_keeps_what_is_known_of_each_fixation(table):
    data = gd.read(table)
    data.trials = data.trials[::-1]
    short = data.without_last(500).fixations
    assert short[["duration", "onset", "attribute"]].to_numpy().tolist() == [
        [300, 0, "top"], [100, 900, "top"], [200, 100, "top"], [50, 330, "bottom"],
    ]  # fmt: skip
    assert list(data.without_last(800).fixations["onset"]) == [0]
