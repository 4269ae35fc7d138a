from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cases import native_table, random_cases
from hypothesis import given
from hypothesis import strategies as st

import gazedrift as gd

HEADER = "subject,trial,rt,choice,value_left,value_right,gaze,duration"
CLEAN = f"""{HEADER}
Zoë,1,1782,left,1.5,7,right,318
Zoë,1,1782,left,1.5,7,left,1160
Zoë,2,900,right,4,2,right,650.5
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "study.csv").write_bytes(text.encode(encoding))
        return gd.read(tmp_path / "study.csv", **options)

    return read


def assert_same(first, second):
    for table in ("trials", "fixations"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table))


def looks(data):
    return list(zip(data.fixations["gaze"], data.fixations["duration"], strict=True))


def one_trial(*fixations, rt=3000):
    header = HEADER + ",onset" * (len(fixations[0]) == 3)
    lines = [f"s,1,{rt},left,3,4,{','.join(map(str, cells))}" for cells in fixations]
    return "\n".join([header, *lines])


def test_the_native_table(read):
    data = read(CLEAN)
    assert data.trials.to_dict("list") == {
        "subject": ["Zoë", "Zoë"],
        "trial": [1, 2],
        "rt": [1782, 900],
        "choice": ["left", "right"],
        "value_left": [1.5, 4],
        "value_right": [7, 2],
    }
    assert list(data.fixations) == ["subject", "trial", "gaze", "duration"]
    assert looks(data) == [("right", 318), ("left", 1160), ("right", 650.5)]


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
AS_SAVED = {
    "semicolons and decimal commas": (EUROPEAN, "utf-8"),
    "grouping points": (EUROPEAN.replace("1782", "1.782").replace("1160", "1.160"), "cp1252"),
    "grouping commas": (CLEAN.replace("1782", '"1,782"').replace("1160", '"1,160.0"'), "utf-8"),
    "byte-order mark": (CLEAN, "utf-8-sig"),
    "tabs in UTF-16": (CLEAN.replace(",", "\t"), "utf-16"),
    "Windows": (CLEAN.replace("\n", "\r\n"), "cp1252"),
    "old Mac": (CLEAN.replace("\n", "\r"), "utf-8"),
    "title": ('Study "2, pilot\n\n' + CLEAN, "utf-8"),
    "empty rows and columns": (CLEAN.replace("\n", ",,\n,,,,,,,,,\n\n"), "utf-8"),
    "padding and case": (
        CLEAN.replace(",", " , ").replace("rt", "RT").replace(" left", " Left"),
        "utf-8",
    ),
    "whole numbers as floats": (CLEAN.replace("ë,1,", "ë,1.0,", 1), "utf-8"),
    "seconds": (CLEAN.replace("1782", "1.782").replace("900", "0.9"), "utf-8"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_people_save_them(read, form):
    assert_same(read(*AS_SAVED[form]), read(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("318", "-318", r"study.csv, row 2, column 'duration': '-318' is a negative"),
        ("1160", "long", r"row 3, column 'duration': 'long' is not a number"),
        ("1160", "inf", r"row 3, column 'duration': 'inf' is not a number"),
        ("1160", "", r"row 3, column 'duration': an empty cell"),
        ("900,right", "900,2", r"row 4, column 'choice': '2' is not an option.*left and right"),
        ("4,2,right", "4,,right", r"row 4, column 'choice': 'right' was not on offer"),
        ("1.5,7,left", "1.5,8,left", r"row 3, column 'value_right': '8' differs from row 2"),
        ("Zoë,2", ",2", r"row 4, column 'subject': an empty cell"),
        ("650.5", "650,5", r"row 4 has more cells"),
        ("318", "3,1,8", r"cannot be read as a table|more cells"),
        ("1160", "1,1,60", r"line 3"),
        ("duration", "dur", r"no column 'duration'"),
        ("value_right", " rt", r"two columns named 'rt'"),
        ("value_right", "other", r"at least two options"),
    ],
)
def test_errors_say_where_and_what(read, old, new, message):
    with pytest.raises(gd.InputError, match=message):
        read(CLEAN.replace(old, new, 1))


@pytest.mark.parametrize(("text", "message"), [("", "is empty"), (HEADER, "no rows")])
def test_empty_files(read, text, message):
    with pytest.raises(gd.InputError, match=message):
        read(text)


def test_a_number_that_reads_two_ways_is_not_guessed(read):
    with pytest.raises(gd.InputError, match="decimal mark or a thousands separator"):
        read(one_trial(("left", '"1,160"')))


def test_seconds_are_converted_and_noted_or_asked_about(read):
    data = read(one_trial(("left", 0.25, 0.1), ("right", 1.5, 0.4), rt=2.1))
    assert looks(data) == [("left", 250), ("right", 1500)]
    assert list(data.fixations["onset"]) == [100, 400]
    assert "read as seconds" in data.notes[0]
    slow = one_trial(("left", 2.5), ("right", 3.5), rt=45.5)
    with pytest.raises(gd.InputError, match="seconds or milliseconds"):
        read(slow)
    assert read(slow, time_unit="s").trials["rt"][0] == 45500


def test_007_and_7_are_two_people(read):
    data = read(CLEAN.replace("Zoë,1", "007,1").replace("Zoë,2", "7,1"))
    assert list(data.trials["subject"]) == ["007", "7"]


@pytest.mark.parametrize(
    ("fixations", "expected"),
    [
        ([("left", 200), ("left", 100)], [("left", 300)]),
        ([("left", 200), ("", 499), ("left", 100)], [("left", 799)]),
        ([("left", 200), ("", 500), ("left", 100)], [("left", 200), ("left", 100)]),
        ([("", 700), ("left", 200), ("NA", 40), ("right", 100)], [("left", 200), ("right", 100)]),
        ([("left", 200), ("right", 0), ("left", 100)], [("left", 300)]),
        ([("left", 2900), ("right", 200), ("left", 50)], [("left", 2900), ("right", 100)]),
        ([("right", 2000, 1500), ("left", 400, -100)], [("left", 300), ("right", 1500)]),
        ([("left", 200, 0), ("left", 2500, 300)], [("left", 2800)]),
        ([("left", 1000, 0), ("right", 2000, 900)], [("left", 900), ("right", 2000)]),
        ([("left", 2800, 0), ("left", 2000, 10)], [("left", 2800)]),
        (
            [("left", 2000, 0), ("left", 50, 10), ("right", 1000, 1900)],
            [("left", 1900), ("right", 1000)],
        ),
    ],
)
def test_merging_and_clipping(read, fixations, expected):
    assert looks(read(one_trial(*fixations))) == expected


def test_exclusions_are_listed_with_reasons(read):
    text = f"""{HEADER},onset
s,1,1000,left,3,4,left,900,50
s,2,,,3,4,left,900,50
s,3,1000,left,3,4,,900,50
s,4,1000,left,3,4,left,400,550
s,5,1000,left,3,4,left,400,50
s,6,1000,left,3,,left,900,50
"""
    data = read(text)
    assert dict(zip(data.excluded["trial"], data.excluded["reason"], strict=True)) == {
        2: "no response",
        3: "no fixation on any option",
        4: "over 500 ms without gaze at the start",
        5: "over 500 ms without gaze at the end",
        6: "fewer than two options offered",
    }
    assert list(data.fixations["trial"]) == [1]
    assert list(read(text, max_gap=None).trials["trial"]) == [1, 4, 5]


def test_trials_that_restart_in_each_block_are_never_glued():
    table = native_table(random_cases(3, 2, seed=1))
    twice = pd.concat([table.assign(Run=1), table.assign(Run=2)])
    with pytest.raises(gd.InputError, match="block"):
        gd.read(twice)
    with pytest.raises(gd.InputError, match="rename 'Run' to 'block'"):
        gd.read(twice.assign(rt=twice["rt"] + twice["Run"]))
    with pytest.raises(gd.InputError, match="as an earlier table does"):
        gd.read(table, table)
    assert len(gd.read(twice.rename(columns={"Run": "block"})).arrays.choice) == 6
    assert len(gd.read(table.assign(block=1), table.assign(block=2)).arrays.choice) == 6


def test_covariates_travel_with_trials_or_fixations(read):
    lines = zip(CLEAN.splitlines(), ["Mood,pupil", "sad,3.1", "sad,3.4", "glad,2"], strict=True)
    data = read("\n".join(map(",".join, lines)))
    assert list(data.trials["Mood"]) == ["sad", "glad"]
    assert list(data.fixations["pupil"]) == [3.1, 3.4, 2]


def test_several_tables_may_order_their_options_differently():
    table = native_table(random_cases(6, 3, seed=2), people=2)
    first, second = table[table["subject"] == 0], table[table["subject"] == 1]
    assert_same(gd.read([first, second[second.columns[::-1]]]), gd.read(pd.concat([first, second])))


@given(seed=st.integers(0, 10_000), options=st.integers(2, 5), delimiter=st.sampled_from(",;\t"))
def test_a_written_table_reads_back_exactly(tmp_path_factory, seed, options, delimiter):
    table = native_table(random_cases(5, options, seed), people=2)
    path = tmp_path_factory.mktemp("study") / "study.csv"
    table.to_csv(path, sep=delimiter, decimal="," if delimiter == ";" else ".")
    data = gd.read(path)
    assert_same(data, gd.read(table))
    assert np.array_equal(data.fixations["duration"], table["duration"])


@given(
    at=st.integers(0, len(CLEAN)), cut=st.integers(0, 9), junk=st.text(',;"\n\0 -.e9x', max_size=3)
)
def test_a_damaged_file_gives_valid_data_or_a_message(tmp_path_factory, at, cut, junk):
    path = tmp_path_factory.mktemp("study") / "study.csv"
    path.write_text(CLEAN[:at] + junk + CLEAN[at + cut :], encoding="utf-8")
    try:
        outcome = gd.read(path)
    except gd.InputError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert "study.csv" in outcome
    else:
        assert (outcome.arrays.decision_time <= outcome.trials["rt"]).all()


def test_the_2010_layout(read):
    data = read("""  ,subject,trial,fix_num,event_duration,leftrating,rightrating,rt   ,choice,roi
0 ,10.0   ,1    ,2.0    ,400.0         ,4.0       ,2.0        ,900.0,0.0   ,2.0
1 ,10.0   ,1    ,1.0    ,90.0          ,4.0       ,2.0        ,900.0,0.0   ,1.0
""")
    assert list(data.trials.iloc[0]) == [10, 1, 900, "right", 4, 2]
    assert looks(data) == [("left", 90), ("right", 400)]


def test_the_2011_layout(read):
    text = """"","trial","rating1","rating2","rating3","rt","subject","eventduration",\
"choice1","choice2","choice3","leftroi","middleroi","rightroi"
"1",5,2,6,4,1500,3,300,0,1,0,0,0,1
"2",5,2,6,4,1500,3,700,0,1,0,0,1,0
"""
    data = read(text)
    assert list(data.trials.iloc[0]) == [3, 5, 1500, "center", 2, 6, 4]
    assert looks(data) == [("right", 300), ("center", 700)]
    with pytest.raises(gd.InputError, match=r"row 2, column 'rightroi': '1' marks a second"):
        read(text.replace("0,0,0,1", "0,1,0,1"))


def test_the_real_files(data2010, data2011, data_folder):
    assert str(data2010).startswith("39 people, 3,791 trials, 12,181 fixations")
    assert str(data2011).startswith("30 people, 2,966 trials, 12,757 fixations")
    stata = Path(data_folder) / "krajbich2010" / "fixations_final.dta"
    if stata.exists():
        assert_same(gd.read(stata), data2010)


@pytest.fixture
def table():
    return native_table(random_cases(30, 2, seed=3), people=3).round()


def test_fix_num_restores_the_order_of_sorted_rows(table):
    table["fix_num"] = table.groupby("trial").cumcount() + 1
    assert_same(gd.read(table.sort_values(["trial", "gaze"])), gd.read(table))


def test_a_covariate_named_like_a_value_is_not_taken_for_an_option(table):
    with pytest.raises(gd.InputError, match="value_diff makes an option"):
        gd.fit(gd.ADDM(), gd.read(table.assign(value_diff=1)))
    assert (
        "Nobody looks at or chooses c"
        in gd.fit(gd.ADDM(), gd.read(table.assign(value_c=1))).verdict
    )


@pytest.mark.parametrize("columns", [["rt"], ["duration"], ["rt", "duration"]])
def test_one_person_in_other_units_is_found(table, columns):
    table.loc[table["subject"] == 1, columns] /= 1000
    with pytest.raises(gd.InputError, match="this person's"):
        gd.read(table)


def test_a_stray_quotation_mark_cannot_swallow_trials(read):
    lines = zip(CLEAN.splitlines(), ["note", '"blink', "", '"blink'], strict=True)
    with pytest.raises(gd.InputError, match="row 2 has a quotation mark"):
        read("\n".join(map(",".join, lines)))


def test_grouping_points_among_whole_numbers_are_not_decimals(read):
    with pytest.raises(gd.InputError, match=r"'1\.020' could have a decimal mark or a thousands"):
        read(one_trial(("left", 318), ("right", "1.020"), ("left", 650)))


def test_files_may_differ_in_case_and_in_a_covariates_type(table):
    first = table[table["subject"] == 0].assign(cond=1).rename(columns=str.title)
    second = table[table["subject"] > 0].assign(
        cond=lambda t: np.where(t["subject"] == 1, "1", "x")
    )
    data = gd.read(first, second)
    assert data.options == ["A", "B"]
    assert data.trials["Cond"].value_counts().to_dict() == {"1": 20, "x": 10}
    assert list(data.trials["choice"][10:].str.lower()) == list(gd.read(second).trials["choice"])


def test_dataframes_with_an_index_or_lists(table):
    odd = table.assign(samples=[[1, 2]] * len(table)).set_index("subject", drop=False)
    assert len(gd.read(odd.set_index("trial", append=True)).trials) == 30


def test_select_aligns_a_series_by_its_index(table):
    data = gd.read(table)
    quick = data.trials["rt"] < 1500
    data.trials = data.trials.sort_values("rt")
    assert list(data.select(quick).trials["rt"]) == sorted(data.trials["rt"][quick])
