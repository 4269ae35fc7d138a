"""The cookbook's scripts run, on two people and a few trials, and their pages quote them."""

import importlib
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import gazedrift as gd

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(path for path in (ROOT / "cookbook").glob("*.py") if path.stem != "common")
PAGES = ROOT / "docs" / "cookbook"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "cookbook")
    return importlib.import_module


@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_a_page_quotes_its_script(path):
    page = (PAGES / f"{path.stem}.md").read_text(encoding="utf-8")
    code = path.read_text(encoding="utf-8")
    assert f"(../../cookbook/{path.name})" in page
    assert f"({path.stem}.md)" in (PAGES / "index.md").read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page):
        assert (PAGES / target).exists(), target
    quoted = "".join(re.findall(r"```py\n(.*?)```", page, re.DOTALL)).splitlines()
    assert quoted
    assert not {*map(str.strip, quoted)} - {*map(str.strip, code.splitlines())}
    assert not re.search(r"(from|import) gazedrift\.|gd\.[\w.]*\b_", code)


@pytest.mark.parametrize("arguments", [["1"], ["2", "0"], ["all"]])
def test_bad_counts_are_refused(script, monkeypatch, capsys, arguments):
    monkeypatch.setattr(sys, "argv", ["script", *arguments])
    with pytest.raises(SystemExit):
        script("common").run(pytest.fail, None)
    assert "people" in capsys.readouterr().err.splitlines()[-1]


def test_additive_gaze(script, monkeypatch, data2010):
    page = script("additive_gaze")
    monkeypatch.setattr(page, "TIMINGS", {"as published": {}})
    tables = page.main(2, 30)
    for level, title in (("pooled", "Pooled, people"), ("per person", "Per person, trials")):
        held_out = tables[f"{title} held out"]["held_out"]
        gains = tables["Held-out gain of additive over multiplicative"]["gain"]
        expected = held_out["additive"] - held_out["multiplicative"]
        assert gains["as published", level] == pytest.approx(expected)
    assert tables["Per person, trials held out"]["best_for"].sum() == 2


def test_stopping_rules(script, monkeypatch, data2011, tmp_path, capsys):
    page, file = script("stopping_rules"), tmp_path / "ranking.png"
    monkeypatch.setattr(page, "MODELS", {x: page.MODELS[x] for x in ("best_vs_next", "race")})
    tables = page.main(2, 12)
    ranked = tables["Held out"]
    assert ranked["parameters"].to_dict() == {"best_vs_next": 6, "race": 8}
    assert ranked["behind"].iloc[1] == pytest.approx(np.ptp(ranked["held_out"]))
    assert (ranked["held_out"] < ranked["loglik"]).all()
    errors = tables["Checks"]["loglik_error"]
    assert np.isnan(errors["best_vs_next"])
    assert 0 < errors["race"] < 2

    monkeypatch.setattr(sys, "argv", ["script", "2", "12", "--figure", str(file)])
    script("common").run(lambda *counts: {(2, 12): tables}[counts], None)
    assert f"{ranked['held_out'].max():.1f}" in capsys.readouterr().out
    assert file.read_bytes().startswith(b"\x89PNG")


def test_attributes(script, monkeypatch, data_folder):
    page = script("attributes")
    monkeypatch.setattr(page, "MOTORS", (0,))
    loglik = page.main(2, 40)["People held out"]["loglik"]["motor = 0"]
    # The plain models are those with phi and the weight at 1.
    assert loglik["attributes"] > loglik["plain"]
    assert loglik["additive, attributes"] > loglik["additive"]


def test_perceptual_choice(script, monkeypatch, data_folder):
    page = script("perceptual_choice")
    monkeypatch.setattr(page, "CLOCKS", {"noise": page.CLOCKS["noise"]})
    ranked = page.main(2, 30)["Choices and response times with motor = 0"]
    loglik = ranked["loglik"]
    assert loglik["no gaze bias"] < loglik["plain"] < loglik["delay"]
    assert loglik["plain"] < loglik["collapse"] < loglik["delay, collapse"] + 0.02
    assert 100 < ranked["delay"]["delay"] < 1500


@pytest.mark.filterwarnings("ignore:The values are negative")
def test_many_options(script, monkeypatch, data_folder):
    page = script("many_options")
    monkeypatch.setattr(page, "SIZES", {9: None})
    monkeypatch.setattr(page, "MODELS", {x: page.MODELS[x] for x in ("next", "GLAM, seen")})
    tables = page.main(2, 10)
    carried = tables["Log-likelihood per trial, with parameters carried over"]["at 9"]
    assert carried.idxmax() == "from 9"
    assert 20 * carried["from 9"] == pytest.approx(tables["9 options"]["loglik"]["next"])
    assert 0 < tables["9 options"]["loglik_error"]["next"] < 2


def test_own_value_function(script, data_folder):
    tables = script("own_value_function").main(2, 150)
    found = tables["Simulated delays: estimates"].drop("lapse")
    np.testing.assert_allclose(found["estimate"], found["truth"], rtol=0.25)
    loglik = tables["Real gambles, people held out"]["loglik"]
    assert loglik["power"] > loglik["mean"]  # which is a power of 1


def test_a_part_is_the_first_trials_of_the_first_people(script, data2010):
    part = script("common").part
    expected = data2010.trials.groupby("subject").head(5)[:10]
    assert part(data2010, 2, 5).trials.equals(expected.reset_index(drop=True))
    assert gd.data_hash(part(data2010, None, None)) == gd.data_hash(data2010)
