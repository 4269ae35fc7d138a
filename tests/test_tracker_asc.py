"""The oddities of EyeLink's .asc files, and the real exports of every tracker."""

import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

import gazedrift as gd
from gazedrift.data.trackers import read_tracker

REGIONS = {"left": {"x": [0, 400], "y": [0, 800]}, "right": {"x": [624, 1024], "y": [0, 800]}}
CALIBRATION = """MSG\t10 !CAL
>>>>>>> CALIBRATION (HV13,P-CR) FOR LEFT: <<<<<<<<<
MSG\t10 !CAL eye check box: (L,R,T,B)
\t  -76     7   -82     7
   5656.2  233.84 -41.107  1.4823 -0.60013
122339  95.279  695.41 -0.31932  6.8536
"""
CLEAN = [(1, "left", 0, 400), (1, "right", 500, 500), (2, "left", 0, 400), (2, "right", 500, 500)]


def block(at, eyes="L", end=True, sfix=True, events=True, remote=False):
    """400 ms on the left and 500 on the right. A second eye is 20 ms late to arrive."""
    names = "\t".join({"L": "LEFT", "R": "RIGHT"}[eye] for eye in eyes)
    lines = [f"START\t{at} \t{names}\tSAMPLES\tEVENTS", f"MSG\t{at} go"]
    for onset, length, x in ((at, 400, 200), (at + 500, 500, 800)):
        starts = {eye: onset + 20 * i for i, eye in enumerate(eyes)} if events else {}
        lines += [f"SFIX {eye}   {start}" for eye, start in starts.items() if sfix]
        target = " \t 4717.0\t 2908.0\t  611.2 ............." * remote
        position = f"\t  {x}.0\t  400.0\t  900.0" * len(eyes)
        lines += [f"{time}{position}\t...{target}" for time in range(onset, onset + length, 4)]
        for eye, start in starts.items():
            last = onset + length - 4
            lines.append(
                f"EFIX {eye}   {start}\t{last}\t{last + 4 - start}\t  {x}.0\t  400.0\t  900"
            )
    return "\n".join([*lines, *[f"END\t{at + 1000} \tSAMPLES\tEVENTS"] * end, ""])


def trials(count, **columns):
    fixed = {"subject": "p", "rt": 1000, "choice": "left", "value_left": 1, "value_right": 2}
    return pd.DataFrame(fixed | {"trial": range(1, count + 1)} | columns)


def read(tmp_path, text, **more):
    (tmp_path / "p.asc.gz").write_bytes(gzip.compress(text.replace("\n", "\r\n").encode()))
    mapping = {"trials": trials(2), "start_message": "go", "regions": REGIONS} | more
    return gd.read(tmp_path / "p.asc.gz", mapping=mapping)


def looks(data):
    return [tuple(row) for row in data.fixations[["trial", "gaze", "onset", "duration"]].to_numpy()]


@pytest.mark.parametrize("events", [True, False], ids=["fixations", "samples"])
@pytest.mark.parametrize(
    ("head", "first", "second"),
    [
        pytest.param("MSG\t1 DISPLAY_COORDS 0 0 1023 767\n", {}, {}, id="plain"),
        pytest.param("", {}, {}, id="no DISPLAY_COORDS"),
        pytest.param("", {"eyes": "LR"}, {"eyes": "LR"}, id="both eyes"),
        pytest.param("", {"eyes": "L"}, {"eyes": "R"}, id="the eye changes"),
        pytest.param("", {"eyes": "R"}, {"eyes": "LR"}, id="one eye, then both"),
        pytest.param("", {"end": False}, {"end": False}, id="no END"),
        pytest.param("", {"sfix": False}, {}, id="EFIX without SFIX"),
        pytest.param("", {"remote": True}, {"remote": True, "eyes": "LR"}, id="remote"),
        pytest.param(CALIBRATION, {}, {}, id="calibration"),
    ],
)
def test_dwell_time_is_the_same_and_never_doubled(tmp_path, head, first, second, events):
    blocks = block(1000, events=events, **first), block(5000, events=events, **second)
    assert looks(read(tmp_path, head + head.join(blocks))) == CLEAN


def test_the_eye_can_be_chosen(tmp_path):
    data = read(tmp_path, block(1000, "LR") + block(5000, "L"), eye="right")
    assert looks(data) == [(1, "left", 20, 380), (1, "right", 520, 480), *CLEAN[2:]]
    assert "Both eyes were recorded, and the right is used: 1 recording." in data.notes


def test_a_file_cut_short_loses_only_its_last_fixation(tmp_path):
    data = read(tmp_path, (block(1000) + block(5000, end=False))[:-20], max_gap=float("inf"))
    assert looks(data) == CLEAN[:3]
    assert data.notes[0].endswith("never ended, so left out: 1 fixation.")


def test_a_damaged_line_is_named(tmp_path):
    with pytest.raises(gd.InputError, match="line 104 is not a whole EFIX"):
        read(tmp_path, block(1000).replace("\t400\t", "\t4o0\t") + block(5000))


def with_variables():
    text = ""
    for at, choice in ((1000, "left"), (5000, "right")):
        said = {"rt": 1000, "choice": choice, "value_left": 1, "value_right": 2}
        text += f"MSG\t{at - 9} TRIALID 0\n{block(at)}"
        text += "".join(f"MSG\t{at + 1050} !V TRIAL_VAR {k} {v}\n" for k, v in said.items())
    return text


def test_behaviour_in_trial_variables(tmp_path):
    data = read(tmp_path, with_variables(), trials=[])
    assert looks(data) == CLEAN
    assert list(data.trials["choice"]) == ["left", "right"]


def test_trial_variables_are_neither_used_twice_nor_lost(tmp_path):
    with pytest.raises(gd.InputError, match="fits both"):
        read(tmp_path, with_variables(), trials=[], start_message="START|END")
    text = with_variables() + "MSG\t5001 late\n"
    data = read(tmp_path, text, trials=[], start_message="late")
    assert (list(data.trials["trial"]), list(data.excluded["trial"])) == ([2], [1])
    with pytest.raises(gd.InputError, match="partcipant"):
        read(tmp_path, with_variables(), trials=[], subject="partcipant")


def test_files_of_one_name_are_not_made_one_person(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "eye.asc").write_text(with_variables())
    with pytest.raises(gd.InputError, match="would both be subject 'eye'"):
        gd.read(tmp_path / "*/eye.asc", mapping={"start_message": "START", "regions": REGIONS})


@pytest.fixture
def exports(data_folder):
    if not (folder := Path(data_folder) / "exports").is_dir():
        pytest.skip("GAZEDRIFT_DATA has no folder exports")
    return folder


# From pymovements 0.28.0, on the unpacked files:
#     events = pymovements.gaze.from_asc(path, events=True).events.frame
#     events.filter(name="fixation_eyelink")  # then count by eye, and sum duration
# Its durations end at the last sample's start, so each is one sample shorter than EyeLink's. It
# fails on the remote file, which it was given without HTARGET and the columns of the target.
@pytest.mark.parametrize(
    ("name", "counts", "total", "sample", "start"),
    [
        ("bino500", {"left": 10, "right": 9}, 6422, 2, "Initial_display"),
        ("mono1000", {"right": 10}, 3352, 1, "Initial_display"),
        ("mono250", {"left": 9}, 3400, 4, "Initial_display"),
        ("monoRemote250", {"left": 4}, 20468, 4, "SYNCTIME"),
    ],
)
def test_real_asc_files_agree_with_pymovements(exports, name, counts, total, sample, start):
    path = exports / "eyelink_asc" / f"{name}.asc.gz"
    fixations = read_tracker(path)
    assert fixations["eye"].value_counts().to_dict() == counts
    assert (fixations["duration"] - sample).sum() == total
    assert fixations.attrs["screen"] == (1024, 768)
    halves = {"left": {"x": [0, 512], "y": [0, 768]}, "right": {"x": [512, 1024], "y": [0, 768]}}
    mapping = {"start_message": start, "trial_message": r"TRIALID (\d+)", "regions": halves}
    made_up = trials(4, subject=name, trial=range(4), rt=700)
    data = gd.read(path, mapping=mapping | {"trials": made_up})
    assert len(data.trials) == 4
    assert data.fixations.groupby("trial")["duration"].sum().between(550, 700).all()


def test_real_fixation_report(exports):
    path = exports / "eyelink_report" / "FixData_v1_N15.xls"
    assert len(read_tracker(path)) == 10_916
    sides = {"x": ([0, 400], [624, 1024]), "y": ([0, 300], [468, 768])}
    corners = [{"x": x, "y": y} for y in sides["y"] for x in sides["x"]]
    regions = {f"image{i}": corner for i, corner in enumerate(corners, start=1)}
    mapping = {"rt": "StimSlide.RT", "choice": "CorrectPort", "regions": regions}
    data = gd.read(path, mapping=mapping | {f"value_{name}": "1" for name in regions}, max_gap=None)
    # Each person saw each target once, which tells the trials apart without their times.
    targets = pd.read_csv(path, sep="\t")[["RECORDING_SESSION_LABEL", "Target"]].drop_duplicates()
    assert len(data.trials) + len(data.excluded) == len(targets) == 15 * 70
    last = data.fixations.groupby(["subject", "trial"]).tail(1).merge(data.trials)
    assert (last["gaze"] == last["choice"]).mean() > 0.8  # people look where they click


def test_real_tobii_export(exports):
    path = exports / "tobii" / "transition test Data Export.tsv"
    cells = pd.read_csv(path, sep="\t").query("`Eye movement type` == 'Fixation'")
    stated = cells.groupby("Eye movement type index")["Gaze event duration"].first().to_numpy()
    found = read_tracker(path)["duration"].to_numpy()
    assert found[1:-1] == pytest.approx(stated[1:-1], abs=2)  # the export cuts the first and last
    values = {f"value_{name}": 1 for name in "ABCD"}
    made_up = pd.DataFrame([{"subject": "transition test", "rt": 18_000, "choice": "A", **values}])
    data = gd.read(path, mapping={"trials": made_up, "start_message": "stimulus four blocks"})
    assert set(data.fixations["gaze"]) == set("ABCD")


def test_real_gazepoint_export(exports):
    path = exports / "gazepoint" / "test_all_gaze.csv"
    stated = pd.read_csv(path).query("FPOGV == 1").groupby("FPOGID").last()
    found = read_tracker(path)
    assert list(found["start"]) == pytest.approx(list(1000 * stated["FPOGS"]), abs=0.03)
    assert list(found["duration"]) == pytest.approx(list(1000 * stated["FPOGD"]))
    mapping = {"start_message": "media ", "gaze_codes": {"AOI_A": "left", "AOI_B": "right"}}
    data = gd.read(path, mapping=mapping | {"trials": trials(1, subject="test", rt=6500)})
    assert set(data.fixations["gaze"]) == {"left", "right"}


def test_real_jspsych_file(exports, tmp_path):
    mapping = {"choice": "response", "choice_codes": "a:left,d:right"}
    mapping |= {"gaze_codes": "#face1:left,#face2:right", "value_left": "1", "value_right": "1"}
    data = gd.read(exports / "jspsych" / "s01.json", mapping=mapping)
    assert len(data.trials) + len(data.excluded) == 19
    screens = json.loads((exports / "jspsych" / "s01.json").read_text())
    for screen in [each for each in screens if "webgazer_data" in each][:3]:
        del screen["webgazer_data"]
    (tmp_path / "s01.json").write_text(json.dumps(screens))
    lost = gd.read(tmp_path / "s01.json", mapping=mapping)
    assert len(lost.trials) + len(lost.excluded) == 19
    assert len(lost.excluded) >= 3
    last = data.fixations.groupby("trial").tail(1).merge(data.trials)
    assert (last["gaze"] == last["choice"]).mean() > 0.6
