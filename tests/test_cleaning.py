import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import gazedrift as gd
from gazedrift.cli import main
from gazedrift.data.screening import at_least, people


def rows(subject, trial, looks, rt=1000, choice="a", values=(2, 1)):
    """`looks` are gaze, onset and duration."""
    named = {f"value_{name}": value for name, value in zip("abc", values, strict=False)}
    trial = {"subject": subject, "trial": trial, "rt": rt, "choice": choice, **named}
    return [trial | dict(zip(("gaze", "onset", "duration"), look, strict=True)) for look in looks]


def table(*trials):
    return pd.DataFrame([row for trial in trials for row in trial])


def looks(data):
    return data.fixations[["gaze", "duration"]].to_numpy().tolist()


WHOLE = [("a", 0, 1000)]


def test_a_merged_blank_is_gaze_unless_blanks_are_noise():
    params = {"d": 5e-4, "sigma": 0.02, "theta": 1}
    given = table(rows(1, 1, [("a", 0, 300), ("a", 400, 600)], values=(4, 1)))
    # With theta = 1 and gaze throughout, it is a plain diffusion between two bounds.
    drift, variance, t = 3 * params["d"], params["sigma"] ** 2, 1000
    images = 1 + 4 * np.arange(-5, 6)
    driftless = (images * np.exp(-(images**2) / (2 * variance * t))).sum()
    tilt = np.exp((drift - drift**2 * t / 2) / variance)
    density = tilt * driftless / np.sqrt(2 * np.pi * variance * t**3)
    assert gd.loglik(gd.ADDM(), gd.read(given), params) == pytest.approx(np.log(density))
    noisy = gd.loglik(gd.ADDM(blanks="noise"), gd.read(given), params)
    assert noisy != pytest.approx(np.log(density))


def test_the_merged_blank_is_adjustable():
    given = table(rows(1, 1, [("a", 0, 100), ("a", 100, 100), ("a", 400, 600)]))
    assert looks(gd.read(given)) == looks(gd.read(given, merged_blank=201)) == [["a", 1000]]
    for limit in (200, 0, None):
        assert looks(gd.read(given, merged_blank=limit)) == [["a", 200], ["a", 600]]


def test_short_fixations_become_blanks():
    two_eyes = [("b", 600, 380), ("b", 610, 390)]
    given = table(rows(1, 1, [("a", 0, 300), ("b", 300, 49), ("a", 349, 50), *two_eyes]))
    data = gd.read(given, min_fixation=50)
    assert looks(data) == [["a", 399], ["b", 400]]
    assert "Shorter than 50 ms, so counted as time on no option: 1 fixation." in data.notes
    untimed = table(rows(1, 1, [("b", 0, 20), ("a", 20, 900)])).drop(columns="onset")
    assert list(gd.read(untimed, min_fixation=50).fixations["blank"]) == [20]


def test_rt_limits_as_arguments_keys_and_options(tmp_path, capsys):
    times = enumerate((199, 200, 500, 501))
    path, mapping = tmp_path / "f.csv", tmp_path / "m.toml"
    table(*(rows(1, i, [("a", 0, rt)], rt) for i, rt in times)).to_csv(path, index=False)
    mapping.write_text("min_rt = 200\nmax_rt = 500")
    assert gd.read(path).excluded.empty
    for data in (gd.read(path, min_rt=200, max_rt=500), gd.read(path, mapping=mapping)):
        assert data.excluded.to_numpy().tolist() == [
            [1, 0, "rt under 200 ms"],
            [1, 3, "rt over 500 ms"],
        ]
    assert len(gd.read(path, mapping=mapping, max_rt=None).trials) == 3
    mapping.write_text("min_rt = 200\nmax_gap = inf")
    assert main(f"check {path} --mapping {mapping} --max-rt 500 --max-gap 500".split()) == 0
    assert "max_gap 500, merged_blank 500, min_rt 200, max_rt 500" in capsys.readouterr().out


def test_people_with_lost_tracking():
    given = table(
        *(rows("good", i, WHOLE) for i in range(4)),
        *(rows("patchy", i, [("a", 0, 100), ("b", 800, 200)]) for i in range(4)),
        *(rows("late", i, WHOLE if i < 2 else [("a", 600, 400)]) for i in range(4)),
    )
    data = gd.read(given, min_tracked=0.5, max_lost=0.4)
    assert set(data.trials["subject"]) == set(data.fixations["subject"]) == {"good"}
    assert data.excluded.groupby(["subject", "reason"]).size().to_dict() == {
        ("patchy", "person's gaze covers under 50% of the trial time"): 4,
        ("late", "over 500 ms without gaze at the start"): 2,
        ("late", "person lost over 40% of trials for lack of gaze"): 2,
    }
    assert people(data)["lost"].to_dict() == {"good": 0, "patchy": 0, "late": 0.5}
    assert len(gd.read(given, min_tracked=0.3, max_lost=0.5).trials) == 10
    with pytest.raises(gd.InputError, match="Nobody is left: person's gaze"):
        gd.read(given[given["subject"] == "patchy"], min_tracked=0.5)


def test_the_test_against_chance_is_exact():
    chances = np.array([1 / 2, 1 / 2, 1 / 3, 2 / 3, 1 / 16, 1 / 3])
    outcomes = np.array(list(itertools.product((0, 1), repeat=len(chances))))
    weights = np.where(outcomes, chances, 1 - chances).prod(axis=1)
    for hits in range(7):
        assert at_least(hits, chances) == pytest.approx(weights[outcomes.sum(axis=1) >= hits].sum())


def test_people_at_chance_allowing_for_ties_and_set_size():
    def person(name, hits, values, count=30):
        miss = "c" if values[2] == 0 else "b"
        return [rows(name, i, WHOLE, 1000, "a" if i < hits else miss, values) for i in range(count)]

    given = table(
        *person("of three", 18, (2, 1, 0)),
        *person("of two", 18, (2, 1, np.nan)),
        *person("tied", 22, (2, 2, 0)),
        *person("equal", 0, (1, 1, 1)),
        *person("few", 0, (2, 1, 0), count=2),
    )
    p = people(gd.read(given))["p"]
    for name, hits, chance in (("of three", 18, 1 / 3), ("of two", 18, 0.5), ("tied", 22, 2 / 3)):
        assert p[name] == pytest.approx(binomtest(hits, 30, chance, "greater").pvalue)
    data = gd.read(given, above_chance=0.05)
    assert set(data.excluded["subject"]) == {"of two", "tied"}
    assert len(data.trials) + len(data.excluded) == 122
    assert "not tested: equal and few" in data.notes[0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"min_rt": -1}, "0 or more"),
        ({"min_rt": 0.2}, "is in ms"),
        ({"merged_blank": "long"}, "number of ms"),
        ({"max_gap": np.nan}, "number of ms"),
        ({"min_rt": 500, "max_rt": 10}, "above 500 ms"),
        ({"min_tracked": 50}, "share from 0 to 1"),
        ({"above_chance": True}, "such as 0.05"),
        ({"min_fixaton": 50}, "Did you mean 'min_fixation'"),
    ],
)
def test_bad_thresholds_fail_before_any_file_is_opened(given, message):
    with pytest.raises(gd.InputError, match=message):
        gd.read("absent.csv", **given)
