import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gazedrift as gd
from gazedrift.cli import app

NATIVE = """subject,trial,rt,choice,value_left,value_right,gaze,duration
1,1,900,left,7,5,left,300
1,1,900,left,7,5,,50
1,1,900,left,7,5,right,400
2,1,800,right,1,6,right,650
"""
FILES = {
    "gazes/s1.csv": "Session,trial,roi,fix dur\n1,0,1,99\n1,1,1,300\n1,1,9,50\n1,1,2,400\n",
    "gazes/s2.csv": "Session;trial;roi;fix dur\n2;1;2,0;650\n",
    "trials.csv": """subj,trial,key.rt,key,snack_left,snack_right,phase,duration
1,0,slow,1,Mars,Twix,practice,5
1,1,0.9,1,Mars,Twix,Main,5
2,1,0.8,0,Mars,Twix,main,5
2,2,0.7,0,Twix,Mars,main,5
""",
    "ratings.csv": "subj,snack,liking\n1,mars,3\n1,twix,1\n2,mars,-3\n2,twix,2\n",
    "study.toml": """files = "gazes/*.csv"
trials = "trials.csv"
ratings = "ratings.csv"
item = "snack"
subject = ["subj", "Session"]
rt = "key.rt * 1000"
choice = "key"
gaze = "roi"
duration = "fix dur"
value = "liking(snack_{option}) + 4"
choice_codes = { 0 = "right", 1 = "left" }
gaze_codes = { 1 = "left", 2 = "right", 9 = "" }
keep = "phase == 'main'"
""",
}


@pytest.fixture
def study(tmp_path):
    def write(file="", old="", new=""):
        (tmp_path / "gazes").mkdir(exist_ok=True)
        for name, text in FILES.items():
            assert name != file or old in text
            (tmp_path / name).write_text(text.replace(old, new, 1) if name == file else text)
        return tmp_path / "study.toml"

    return write


@pytest.fixture
def native():
    return pd.read_csv(io.StringIO(NATIVE))


def assert_like(data, expected):
    for name in ("trials", "fixations"):
        wanted = getattr(expected, name)
        pd.testing.assert_frame_equal(getattr(data, name)[list(wanted)], wanted)


def test_a_study_in_several_tables(study, native):
    data = gd.read(study())
    assert_like(data, gd.read(native))
    assert data.excluded.to_numpy().tolist() == [
        [2, 2, "no fixation on any option"],
        [1, 0, "not phase == 'main'"],
    ]
    assert len(gd.read(study(), mapping={"keep": "trial == 1 and subject < 2"}).trials) == 1


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("gazes/s2.csv", "650", "long", r"s2.csv, row 2, column 'fix dur': 'long' is not a num"),
        ("gazes/s1.csv", "9,50", "8,50", r"s1.csv, row 4, column 'roi': '8' is not in gaze_codes"),
        ("gazes/s2.csv", "2;1;", "2;7;", r"s2.csv, row 2, column 'trial': '7' is no t"),
        ("gazes/s2.csv", "2;1;", "1;1;", r"s2.csv, row 2, .* in an earlier file too"),
        ("gazes/s2.csv", "roi", "aoi", r"no column in .*s2.csv.* 'roi'"),
        ("trials.csv", "0.8", "x", r"trials.csv, row 4, column 'key.rt': 'x' is not a number"),
        ("trials.csv", "0.8,0,Mars", "0.8,0,Bounty", r"row 4, .*'Bounty' has no liking by this"),
        ("trials.csv", "2,2,", "2,1,", r"trials.csv, row 5, .* 'block'"),
        ("ratings.csv", "2,twix", "2,Mars", r"ratings.csv, row 5, column 'snack': .* rated twice"),
        ("study.toml", "gaze =", "gaez =", r"study.toml: There is no key 'gaez'.* mean 'gaze'"),
        ("study.toml", "value =", "valeu =", r"no key 'valeu'. Did you mean 'value'"),
        ("study.toml", "gaze_codes", "gaze_code", r"Did you mean 'gaze_codes'"),
        ("study.toml", '"roi"', '"rio"', r"named 'rio'. Did you mean 'roi'"),
        ("study.toml", '"roi"', "roi", r"study.toml is not valid TOML.*line 8"),
        ("study.toml", '0 = "right"', '0 = "rihgt"', r"'rihgt'. Did you mean 'right'"),
        ("study.toml", "choice_codes", "#", r"trials.csv, row 3, .*--map \"choice_codes=CODE:left"),
        ("study.toml", "gazes/", "gaze/", r"No file matches"),
        ("study.toml", "'main'", "'test'", r"leaves no row"),
    ],
)
def test_errors_name_their_cause(study, file, old, new, message):
    with pytest.raises(gd.InputError, match=message):
        gd.read(study(file, old, new))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3 - abs(value_{option} - 6) / 5", [[2.8, 2.8], [2, 3]]),
        ("-value_{option} ** 2 % 5", [[1, 0], [4, 4]]),
        ("mean(value_{option}, trial, 1) * 3", [[9, 7], [3, 8]]),
        ("max(value_{option}, 6) * (1 < subject <= 2)", [[0, 0], [6, 6]]),
    ],
)
def test_arithmetic(native, text, expected):
    assert np.allclose(gd.read(native, mapping={"value": text}).arrays.values, expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("print(rt)", "no function"),
        ("rt.sum()", "may have only"),
        ("rt[0]", "may have only"),
        ("rt +", "neither a column"),
        ("9 ** 9 ** 9", "not a finite number"),
        ("1 / (rt - 800)", "row 3, column 'rt': '800' leaves value_left = .* undefined"),
    ],
)
def test_only_arithmetic_is_evaluated(native, text, message):
    with pytest.raises(gd.InputError, match=message):
        gd.read(native, mapping={"value_left": text})


def test_keep_can_leave_out_fixations_that_have_no_trial(study):
    path = study("gazes/s2.csv", "2;1;", "2;7;")
    assert len(gd.read(path, mapping={"keep": "trial != 7 and phase == 'main'"}).trials) == 1


def test_columns_can_be_swapped(native):
    swap = {"value_left": "value_right", "value_right": "value_left"}
    assert gd.read(native, mapping=swap | {"options": "Right,Left"}).arrays.values[0, 0] == 7
    data = gd.read(native, mapping=swap)
    assert data.arrays.values.tolist() == [[5, 7], [6, 1]]


def test_regions_stand_for_options_and_attributes(native):
    table = native.rename(columns=lambda name: name.replace("value_", "up")).assign(
        downleft=1, downright=2, gaze=[1, 3, 0, 2]
    )
    mapping = {
        "value": "mean(top_{option}, bottom_{option})",
        "top": "up{option}",
        "bottom": "down{option}",
        "gaze_codes": {1: "left/top", 2: "right/top", 3: "left/bottom", "other": ""},
    }
    data = gd.read(table, mapping=mapping)
    assert data.arrays.values.tolist() == [[4, 3.5], [1, 4]]
    assert list(data.trials["top_left"]) == [7, 1]
    assert list(data.fixations["attribute"]) == ["top", "bottom", "top"]
    assert list(data.fixations["gaze"]) == ["left", "left", "right"]


def test_the_command_line_takes_entries(native, tmp_path):
    coded = native.rename(columns={"subject": "id"}).assign(
        choice=[1, 1, 1, -1], rt=[900] * 3 + [-1]
    )
    for person, rows in coded.groupby("id"):
        rows.to_csv(tmp_path / f"{person}.csv")
    (tmp_path / "study.toml").write_text('subject = "id"\ndeadline = 1000')
    options = ["--mapping", str(tmp_path / "study.toml"), "--map", "choice_codes=1:left,-1:"]
    given = app.parse_args(["fit", str(tmp_path / "*.csv"), *options])[1].arguments
    assert list(given["reading"].read(given["files"]).trials["rt"]) == [900, 1000]


def test_the_toolbox_pair(native):
    keys = {"parcode": [1, 2], "trial": 1}
    trials = pd.DataFrame(
        keys | {"rt": [900, 800], "choice": [-1, 1], "item_left": [7, 1], "item_right": [5, 6]}
    )
    looks = {"parcode": [1, 1, 1, 2], "trial": 1, "fix_item": [1, 3, 2, 2]}
    fixations = pd.DataFrame(looks | {"fix_time": native["duration"]})
    assert_like(gd.read(trials, fixations), gd.read(native))
    assert_like(gd.read(fixations, trials), gd.read(native))
    with pytest.raises(gd.InputError, match="Give both"):
        gd.read(fixations)


def test_a_known_layout_takes_a_mapping_too():
    cells = {"leftrating": [1, 2], "rightrating": 3, "choice": 0, "roi": 1, "event_duration": 500}
    table = pd.DataFrame({"subject": 1, "trial": [1, 2], "rt": 900} | cells)
    data = gd.read(table, mapping={"value": "value_{option} + 4", "keep": "leftrating != 2"})
    assert list(data.trials.iloc[0]) == [1, 1, 900, "right", 5, 7]


def needs(data_folder, name):
    if not (Path(data_folder) / name).is_dir():
        pytest.skip(f"GAZEDRIFT_DATA has no folder {name}")


def test_smith2018(data_folder):
    needs(data_folder, "smith2018")
    data = gd.datasets.smith2018()
    assert str(data).startswith("42 people, 6,092 trials")
    values, choice = data.arrays.values, data.arrays.choice
    assert (values.argmax(axis=1) == choice)[np.ptp(values, axis=1) > 2].mean() > 0.75


def test_tavares2017(data_folder):
    needs(data_folder, "tavares2017")
    data = gd.datasets.tavares2017()
    assert str(data).startswith("25 people, 31,854 trials")
    assert data.arrays.values[0].tolist() == [0, 3]
    assert list(data.fixations["blank"][:3]) == [176 + 42, 72, 68]


def test_thomas2021_with_both_set_sizes(data_folder):
    needs(data_folder, "thomas2021")
    folder = gd.datasets.path("thomas2021")
    mapping = {"gaze": "item", "duration": "dur", "value": "item_value_{option}"}
    data = gd.read(folder / "gazes/*", mapping=mapping | {"trials": folder / "*.csv"}, max_gap=None)
    sizes = pd.Series(data.arrays.offered.sum(axis=1))
    assert sizes.value_counts().to_dict() == {9: 2357, 16: 2303}
    seen = data.arrays.values[data.owners(), data.arrays.gaze]
    assert np.array_equal(seen, data.fixations["item_value"])


def test_a_trials_times_do_not_replace_those_of_its_fixations():
    trials = pd.DataFrame({"subject": 1, "trial": [1], "start": 5000, "shown": 5000, "end": 5900})
    trials = trials.assign(rt=900, choice="a", value_a=1, value_b=2)
    looks = {"subject": 1, "trial": 1, "gaze": ["b", "a"], "start": [5100, 5500]}
    mapping = {"trials": trials, "onset": "start - shown", "duration": "end - start"}
    data = gd.read(pd.DataFrame(looks | {"end": [5400, 5850], "end_start": 1}), mapping=mapping)
    assert data.fixations[["onset", "duration"]].to_numpy().tolist() == [[100, 300], [500, 350]]
