"""What the model's variants need from reading: attributes, blanks and deadlines."""

import io

import numpy as np
import pandas as pd
import pytest

import gazedrift as gd
from gazedrift.cli.options import Reading

HEADER = "subject,trial,rt,choice,value_left,value_right,gaze,duration"


def table(text, more=""):
    return pd.read_csv(io.StringIO(f"{HEADER}{more}\n{text}"))


def one_trial(more, *fixations):
    return table("\n".join(f"s,1,3000,left,3,4,{cells}" for cells in fixations), more)


def assert_round_trip(data):
    again = gd.read(data.to_table())
    pd.testing.assert_frame_equal(again.trials, data.trials, check_like=True)
    pd.testing.assert_frame_equal(again.fixations, data.fixations, check_like=True)


def test_looks_merge_only_within_an_attribute():
    looks = ["left,100,Top", "left,50,top", "left,200,bottom", "right,300,bottom"]
    data = gd.read(one_trial(",Attribute", *looks).assign(top_left=1, top_right=2))
    assert list(data.fixations["attribute"]) == ["top", "bottom", "bottom"]
    assert list(data.fixations["duration"]) == [150, 200, 300]
    assert list(data.trials["top_right"]) == [2]
    assert_round_trip(data)


def test_an_attribute_stays_with_the_fixations_of_several_tables():
    first, second = one_trial(",attribute", "left,99,top"), one_trial(",attribute", "left,99,TOP")
    third = one_trial(",attribute", "left,99,").assign(trial=3)
    attribute = gd.read(first, second.assign(trial=2), third).fixations["attribute"]
    assert list(attribute[:2]) == ["top", "top"]
    assert pd.isna(attribute[2])


def test_blanks_are_kept_with_the_next_fixation():
    looks = [",700", ",20", "left,200", ",40", "left,100", "right,90", ",600", "right,80", ",30"]
    data = gd.read(one_trial("", *looks))
    assert list(data.fixations["duration"]) == [340, 90, 80]
    assert list(data.fixations["blank"]) == [720, 0, 600]
    assert_round_trip(data)
    seconds = data.to_table()
    seconds[["rt", "duration", "blank"]] /= 1000
    assert list(gd.read(seconds, time_unit="s").fixations["blank"]) == [720, 0, 600]
    assert "blank" not in gd.read(one_trial("", "left,200", ",0")).fixations
    with pytest.raises(gd.InputError, match="column 'blank': '-5' is a negative"):
        gd.read(one_trial(",blank", "left,200,-5"))


TIMED = """s,1,900,left,3,4,left,800,2
s,2,,,3,4,left,1500,2
s,2,,,3,4,right,700,2
s,3,2400,left,3,4,left,2300,2
s,4,0,,3,4,left,300,2
s,5,700,,3,4,left,600,2
s,6,,,3,4,left,1900,
"""


def test_missed_deadlines_are_censored():
    data = gd.read(table(TIMED, ",Limit"), deadline="limit")
    assert list(data.trials["trial"]) == [1, 2, 3, 4]
    assert list(data.trials["rt"]) == [900, 2000, 2000, 2000]
    assert list(data.trials["choice"].isna()) == [False, True, True, True]
    assert list(data.trials["response_deadline"]) == [2000] * 4
    assert list(data.fixations["duration"]) == [800, 1500, 500, 2000, 300]
    assert list(data.excluded["reason"]) == ["no response"] * 2
    for note in ("after the deadline", "under half of the time", "read as seconds"):
        assert note in " ".join(data.notes)
    assert_round_trip(data)
    assert list(gd.read(table(TIMED, ",Limit")).trials["trial"]) == [1, 3]


def test_a_missed_trial_that_lost_its_gaze_is_excluded_where_onsets_show_it():
    rows = table("s,1,,,3,4,left,1900,50\ns,2,,,3,4,left,900,50", ",onset")
    data = Reading(deadline="2000").read([rows])
    assert list(data.trials["rt"]) == [2000]
    assert list(data.excluded["reason"]) == ["over 500 ms without gaze at the end"]


@pytest.mark.parametrize(
    ("deadline", "message"),
    [(3, "milliseconds"), (np.nan, "milliseconds"), ("limt", "Limit"), ("duration", "differs")],
)
def test_bad_deadlines(deadline, message):
    with pytest.raises(gd.InputError, match=message):
        gd.read(table(TIMED, ",Limit"), deadline=deadline)
