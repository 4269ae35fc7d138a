"""Any valid study, written in any layout and read back, has the same likelihood."""

import numpy as np
import pandas as pd
import pytest
from cases import PAPER
from hypothesis import given, settings
from hypothesis import strategies as st

import gazedrift as gd

GLAM = {"v": 9e-4, "s": 0.009, "gamma": 0.3, "tau": 0.9}
SIDES = {2: ["left", "right"], 3: ["left", "center", "right"]}
few = settings(max_examples=6)


def times(shortest, longest):
    return st.integers(shortest, longest) | st.floats(shortest, longest).map(lambda x: round(x, 4))


@st.composite
def studies(draw, options=2, timed=False, plain=False):
    """A native table. Unless it is `plain`, it may have blocks, attributes and options to spare."""
    names = SIDES[options] + ["spare"] * (not plain and draw(st.booleans()))
    people = st.sampled_from([3, 0, 12]) if plain else st.sampled_from(["007", "7", "Zoë", "a, b"])
    keys = st.tuples(people, st.integers(1, 1 if plain else 2), st.integers(0, 3))
    blank = st.sampled_from([0, 0, 30.5, 499, 500, 700]) if timed else st.just(0)
    rows = []
    # One number of trials, since JAX compiles anew for each.
    for subject, block, trial in draw(st.lists(keys, min_size=3, max_size=3, unique=True)):
        offered = sorted(draw(st.permutations(names))[:options], key=names.index)
        values = {
            f"value_{name}": draw(times(-3, 10)) if name in offered else None for name in names
        }
        look = st.tuples(st.sampled_from(offered), st.sampled_from("xy"), times(20, 1500), blank)
        looks = draw(st.lists(look, min_size=1, max_size=5))
        ends = np.cumsum([duration + before for *_, duration, before in looks])
        common = {"subject": subject, "block": block, "trial": trial, **values}
        common |= {"rt": ends[-1] + draw(times(1, 600)), "choice": draw(st.sampled_from(offered))}
        rows += [
            common | {"gaze": gaze, "attribute": part, "duration": time, "onset": end - time}
            for (gaze, part, time, _), end in zip(looks, ends, strict=True)
        ]
    unused = ["onset"] * (not timed) + ["block"] * plain
    return pd.DataFrame(rows).drop(columns=unused + ["attribute"] * (plain or draw(st.booleans())))


def read(*sources, **options):
    return gd.read(*sources, max_gap=None, **options)


def assert_same(found, expected, model=None, params=PAPER):
    model = model or gd.ADDM()
    np.testing.assert_allclose(found.arrays.decision_time, expected.arrays.decision_time, 1e-10)
    # Joining two looks at one option moves the quadrature's steps.
    np.testing.assert_allclose(*(gd.loglik(model, x, params) for x in (found, expected)), 0, 1e-4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("layouts")


def rewritten(data, folder, layout):
    return read(list(gd.write(data, folder, layout, overwrite=True).paths))


@pytest.mark.parametrize("layout", ["native", "hssm", "addm-toolbox"])
@few
@given(table=studies() | studies(timed=True))
def test_two_options(table, layout, folder):
    data = read(table)
    again = rewritten(data, folder, layout)
    assert_same(again, data)
    if "onset" in table and (layout == "native" or (layout != "hssm" and "attribute" not in table)):
        assert_same(again, data, gd.ADDM(blanks="noise"))


@settings(max_examples=4)
@given(table=studies(3) | studies(3, timed=True) | studies(2, timed=True))
def test_glam_with_either_time(table, folder):
    data = read(table)
    for again in (rewritten(data, folder, layout) for layout in ("glam", "native")):
        for time in ("gaze", "rt"):
            assert_same(again, data, gd.GLAM(time=time), GLAM)


NAMES = ["=1+1", "+1", "-1", "-x", "@home", "'=1+1", "''-1", "'tis", "O'Neil", "007", "7", "a, b"]


@pytest.mark.parametrize("layout", ["native", "hssm", "addm-toolbox", "glam"])
@pytest.mark.parametrize("options", [("+1", "-1"), ("=a", "-b")])
def test_names_come_back_as_they_were(layout, options, folder):
    table = pd.DataFrame({"subject": range(len(NAMES)), "trial": 1, "rt": 900, "duration": 500})
    table = table.assign(choice="a", gaze="b", value_a=1, value_b=2)
    data, names = read(table), dict(zip("ab", options, strict=True))
    data.trials = data.trials.rename(columns={f"value_{x}": f"value_{names[x]}" for x in names})
    data.trials["choice"], data.fixations["gaze"] = options
    data.trials["subject"] = data.fixations["subject"] = data.trials["=note"] = NAMES
    again = rewritten(data, folder, layout)
    assert list(again.trials["=note"]) == NAMES
    assert list(again.trials["source_subject" if layout == "glam" else "subject"]) == NAMES
    assert layout != "native" or again.options == list(options)


def numbered(table):
    """With the rows in reverse, which only fix_num puts right."""
    number = table.groupby(["subject", "trial"], sort=False)
    table = table.assign(fix_num=number.cumcount() + 1, order=number.ngroup())
    return table.sort_values(["order", "fix_num"], ascending=[True, False])


@few
@given(table=studies(plain=True))
def test_krajbich_2010(table, folder):
    names = {"value_left": "leftrating", "value_right": "rightrating", "duration": "event_duration"}
    theirs = numbered(table).rename(columns=names)
    theirs["choice"] = theirs["choice"].map({"left": 1.0, "right": 0.0})
    theirs["roi"] = theirs.pop("gaze").map({"left": 1.0, "right": 2.0})
    theirs.to_csv(folder / "2010.csv")
    assert_same(read(folder / "2010.csv"), read(table))


@few
@given(table=studies(3, plain=True))
def test_krajbich_2011(table, folder):
    theirs = numbered(table).rename(columns={"duration": "eventduration"})
    choice, gaze = theirs.pop("choice"), theirs.pop("gaze")
    for number, (side, roi) in enumerate(zip(SIDES[3], ["left", "middle", "right"], strict=True)):
        theirs[f"rating{number + 1}"] = theirs.pop(f"value_{side}")
        theirs[f"choice{number + 1}"], theirs[f"{roi}roi"] = (
            1 * (choice == side),
            1 * (gaze == side),
        )
    theirs.to_csv(folder / "2011.csv")
    assert_same(read(folder / "2011.csv"), read(table))


@few
@given(table=studies(timed=True))
def test_a_mapping_with_a_table_of_trials(table, folder):
    codes = {"left": 4, "right": 0, "spare": 1}
    theirs = table.assign(key=table["choice"].map(codes), aoi=table["gaze"].map(codes))
    theirs = theirs.assign(seconds=table["rt"] / 1000, end=table["onset"] + table["duration"])
    theirs = theirs.rename(columns=lambda name: name.replace("value", "liking"))
    keys, likings = ["subject", "block", "trial"], list(theirs.filter(like="liking"))
    trials = theirs[[*keys, "seconds", "key", *likings]].drop_duplicates()[::-1]
    trials.rename(columns={"subject": "id"}).to_csv(folder / "trials.csv", index=False)
    theirs.filter([*keys, "aoi", "attribute", "onset", "end"]).to_csv(folder / "looks.csv")
    meanings = {code: name for name, code in codes.items() if f"value_{name}" in table}
    mapping = {
        "trials": folder / "trials.csv", "subject": ["subject", "id"], "rt": "seconds * 1000",
        "choice": "key", "gaze": "aoi", "duration": "end - onset", "value": "liking_{option}",
        "choice_codes": meanings, "gaze_codes": meanings,
    }  # fmt: skip
    assert_same(read(folder / "looks.csv", mapping=mapping), read(table))
