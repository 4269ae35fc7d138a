"""A command's folder can be passed on: it names no folders, and has only the columns in use."""

import base64
import re
from dataclasses import replace

import pytest
from folders import contents
from pages import Page
from test_analysis import simulated
from two_step_cases import with_gaze

import gazedrift as gd
from gazedrift.cli import main
from gazedrift.inference.saving.sharing import without_folders

PRIVATE = {"email": "anna@example.org", "diagnosis": "anhedonia"}
FOLDER = "Jones, Smith and Lee v1.2"
RULES = """
import gazedrift as gd

utility = gd.rule(lambda value, cost, power: (1 + value) ** power - cost, power=(1, 0.2, 2))
utility.function.__name__ = "utility"
"""
pytestmark = pytest.mark.usefixtures("undrawn")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("home") / FOLDER).mkdir()
    table = simulated(2, people=4, trials=40).to_table().assign(**PRIVATE)
    person, trial = table["subject"], table["trial"]
    table = table.assign(
        age=20 + person, site=person % 2, load=trial % 2, cost_a=trial % 3, cost_b=1.0,
        pupil=range(len(table)), rt=table["rt"] / 1000, duration=table["duration"] / 1000,
    )  # fmt: skip
    table = table.rename(columns={"value_a": "double_a", "value_b": "double_b"})
    table.to_csv(folder / "study.csv", index=False)
    mapping = 'files = "study.csv"\nvalue = "double_{option} / 2"\nmin_rt = 123\n'
    (folder / "study.toml").write_text(mapping)
    (folder / "rules.py").write_text(RULES)
    steps = with_gaze(people=2, conditions=(1, 2)).to_table().assign(**PRIVATE)
    steps.rename(columns={"reward": "won"}).to_csv(folder / "task.csv", index=False)
    return folder


def run(line, home, out):
    return main([*(word.format(home=home) for word in line.split()), "--out", str(out)])


def leaks(folder):
    everything = b"".join(contents(folder, hidden=True).values())
    everything += b"".join(map(base64.b64decode, re.findall(rb'base64,([^"]*)', everything)))
    words = [*PRIVATE, *PRIVATE.values(), "pupil", "Jones", "Smith", "pytest-"]
    return [word for word in words if word.encode() in everything]


@pytest.mark.parametrize(
    "line",
    [
        "report {home}/study.toml --model glam --repeats 1",
        "fit {home}/study.toml --value {home}/rules.py:utility --fix power=1",
        "fit-quantiles {home}/study.toml --fix theta=0.3 --sets 20",
        "sample {home}/study.toml --prior-only --draws 20",
        "compare {home}/study.toml --model addm --model value={home}/rules.py:utility",
        "check {home}/study.toml",
        "check {home}/task.csv --two-step --column reward=won",
        "sample {home}/task.csv --two-step --column reward=won --prior-only --draws 20",
        "recover {home}/task.csv --two-step --column reward=won --repeats 1",
    ],
)
def test_nothing_private_is_in_the_folder(line, home, tmp_path):
    if "--model value" in line:  # a model's description is split at spaces
        (spaceless := tmp_path / "Jones").symlink_to(home)
        home = spaceless
    assert run(line, home, tmp_path / "out") == 0
    assert not leaks(tmp_path / "out")


def test_a_saved_fit_has_the_columns_that_it_used_or_was_asked_to_keep(home, tmp_path, capsys):
    line = "fit {home}/study.toml --by site --formula theta~load --value {home}/rules.py:utility"
    assert run(f"{line} --keep-column agee", home, tmp_path) == 1
    assert "Did you mean 'age'" in capsys.readouterr().err
    assert run(f"{line} --fix power=1 --keep-column Age", home, tmp_path) == 0
    assert "--keep-column" in capsys.readouterr().out
    data = gd.load(tmp_path / "fit.gazedrift").data
    assert {*data.trials, *data.fixations} == {
        "subject", "trial", "rt", "choice", "value_a", "value_b", "gaze", "duration",
        "site", "load", "cost_a", "cost_b", "age",
    }  # fmt: skip


def test_a_shared_fit_still_matches_its_file_and_says_what_it_lacks(home, tmp_path, capsys):
    assert run("fit {home}/study.toml", home, tmp_path) == 0
    data, saved = gd.read(home / "study.toml"), gd.load(path := tmp_path / "fit.gazedrift")
    assert gd.provenance(path)["data_hashes"] == [gd.data_hash(data)]
    saved.for_sharing().save(again := tmp_path / "again.gazedrift")
    assert gd.provenance(again)["data_hashes"] == [gd.data_hash(data)]
    assert len(gd.compare(saved, gd.fit(gd.ADDM(), data, fix={"theta": 1})).tests)
    for option in ("--by site", "--formula theta~age"):
        assert run(f"recover {path} {option}", home, tmp_path / "recovery") == 1
        assert "--keep-column" in capsys.readouterr().err


def test_python_saves_every_column_unless_asked(home, tmp_path):
    fit = gd.fit(gd.ADDM(), gd.read(home / "study.toml"))
    fit.for_sharing().save(tmp_path / "shared" / "fit.gazedrift")
    fit.save(tmp_path / "whole" / "fit.gazedrift")
    assert not leaks(tmp_path / "shared")
    assert gd.load(tmp_path / "whole" / "fit.gazedrift").data.trials.equals(fit.data.trials)
    assert "email" in fit.data.trials


def test_a_shared_fit_keeps_all_that_its_model_reads():
    table = simulated(2, people=2, trials=20).to_table().assign(attribute="taste", **PRIVATE)
    table = table.assign(taste_a=1, taste_b=2, duration=table["duration"] / 3)
    table = table.loc[table.index.repeat(2)]  # each look in two pieces, which reading merges
    table["onset"] = (1.5 * table["duration"]).groupby([table["subject"], table["trial"]]).cumsum()
    table["onset"] -= 1.5 * table["duration"]
    data = gd.read(table, deadline=2500, max_gap=None)
    fit = gd.fit(gd.GLAM(), data)
    shared = replace(fit, model=gd.ADDM(attributes=("taste", "price"))).for_sharing().data
    assert {*data.trials, *data.fixations} - {*shared.trials, *shared.fixations} <= {
        *PRIVATE, "repeat", "source_trial",
    }  # fmt: skip


def test_two_step_data_lose_nothing_that_the_reader_made(home):
    steps = gd.two_step.read(home / "task.csv", columns={"reward": "won"})
    shared = gd.fit(gd.two_step.Hybrid(), steps, starts=1).for_sharing().data
    assert set(steps.trials) - set(shared.trials) <= {*PRIVATE, "repeat"}
    assert not shared.trials.columns.isin(PRIVATE).any()
    assert shared.fixations.equals(steps.fixations)


def test_a_report_of_a_saved_fit_says_how_it_was_read_but_not_where(home, tmp_path):
    data = gd.read(home / "study.toml")
    fit = gd.fit(gd.GLAM(), data)
    data.notes = (f"{home / 'study.csv'}: rt read as seconds.",)  # as in an older file
    replace(fit, data=data).save(tmp_path / "old.gazedrift")
    assert run(f"report {tmp_path / 'old.gazedrift'} --repeats 1", home, tmp_path / "out") == 0
    text = Page(tmp_path / "out" / "report.html").text
    for said in ("study.csv: rt read as seconds", "value_a is double_a / 2", "min_rt 123"):
        assert said in text
    assert not leaks(tmp_path / "out")


@pytest.mark.parametrize(
    ("note", "shared"),
    [
        ("/home/anna/My Study/a b.csv: rt in s/ms.", "a b.csv: rt in s/ms."),
        (r"C:\Users\Anna\x.xlsx#gaze, row 7: totals.", "x.xlsx#gaze, row 7: totals."),
        ("/x/Study 1: gaze and choice/a.csv.gz: read.", "a.csv.gz: read."),
        ("raw/a.csv with ../b, c/d.tsv: read.", "a.csv with d.tsv: read."),
        ("/x/a.asc, /x/b.asc and 3 more: 5% lost.", "a.asc, b.asc and 3 more: 5% lost."),
        ("The DataFrame with /x/y/b.csv: read.", "The DataFrame with b.csv: read."),
        ("/home/anna/gaze: read.", "gaze: read."),
        ("Left out by keep = 'rt/2 > 0.5': 3 rows.", "Left out by keep = 'rt/2 > 0.5': 3 rows."),
        ("In state, img/a.png is 1 and img/b.png is 2.",) * 2,
    ],
)
def test_notes_lose_their_folders_and_nothing_else(note, shared):
    data = simulated(2, people=1, trials=2)
    data.notes = (note,)
    assert without_folders(data).notes == (shared,)
    assert data.notes == (note,)


def test_two_step_options_are_refused_for_other_data(home, capsys):
    assert main(["check", str(home / "study.toml"), "--column", "reward=won"]) == 1
    assert "Add --two-step" in capsys.readouterr().err
