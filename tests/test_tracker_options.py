"""The options of each tracker's export give the right fixations, or a refusal with the cause."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gazedrift as gd

FAULTS = Path(__file__).parent / "faults"
LOOKS = [("left", 200, 400), ("right", 630, 300), ("left", 960, 440)]
SLOW = [("left", 240, 360), ("right", 720, 240), ("left", 960, 440)]
FAST = [("left", 210, 390), *LOOKS[1:]]
AT_ONCE = [("left", 0, 400), ("right", 430, 300), ("left", 760, 640)]
BOXES = {"left": {"x": [230, 730], "y": [290, 790]}, "right": {"x": [1190, 1690], "y": [290, 790]}}
CHOICE = {"keep": "IP_LABEL == 'choice'"}


def looks(data):
    return [tuple(row) for row in data.fixations[["gaze", "onset", "duration"]].to_numpy()]


@pytest.fixture
def read(tmp_path):
    """Read a folder of tests/faults, with a change to the text of its export."""

    def changed(name, change=None, **mapping):
        folder = shutil.copytree(FAULTS / name, tmp_path / name, dirs_exist_ok=True)
        path = folder / re.search(r'files = "(.*)"', (folder / "study.toml").read_text())[1]
        if change:
            path.write_text(change(path.read_text("utf-8", "replace")), "utf-8")
        return gd.read(folder / "study.toml", mapping=mapping)

    return changed


def table(change, sep="\t"):
    def changed(text):
        cells = pd.DataFrame([line.split(sep) for line in text.splitlines()])
        return change(cells[1:].set_axis(cells.iloc[0], axis=1)).to_csv(sep=sep, index=False)

    return changed


def sub(*pairs):
    def changed(text):
        for pattern, by in zip(pairs[::2], pairs[1::2], strict=True):
            text, count = re.subn(pattern, by, text)
            assert count
        return text

    return changed


@pytest.mark.parametrize(
    ("name", "mapping", "right"),
    [
        ("gazepoint_screens", {}, 2 * AT_ONCE),
        ("gazepoint_overlap", {}, 2 * LOOKS),
        ("tobii_area_names", {}, 2 * LOOKS),
        ("instruction_rows", {}, 2 * LOOKS),
        ("interest_periods", CHOICE, 2 * LOOKS),
        ("asc_href", {}, 2 * LOOKS),
        ("asc_stray_byte", {}, 2 * LOOKS),
        ("webgazer_rates", {}, FAST + SLOW),
        ("jatos", {}, 2 * SLOW),
    ],
)
def test_each_case_has_its_right_value_and_names_no_folder(read, tmp_path, name, mapping, right):
    data = read(name, **mapping)
    assert looks(data) == right
    assert data.excluded.empty
    assert tmp_path.name not in repr((data.notes, data.understood))


def test_gazepoint_has_a_recording_for_each_screen():
    path = FAULTS / "gazepoint_screens" / "p1_fixations.csv"
    assert list(gd.read_tracker(path)["recording"]) == [1, 2, 2, 2, 3, 4, 4, 4]
    assert list(gd.read_tracker(path, "messages")["time"]) == [0] * 4


def test_gazepoints_samples_restart_with_the_screen_though_time_does_not_fall():
    time = np.r_[0:3, 4:8, 0:4] / 10
    cells = pd.DataFrame({"MEDIA_NAME": list("aaabbbbcccc"), "TIME": time})
    cells = cells.assign(BPOGX=0.5, BPOGY=0.5, BPOGV=1)
    assert list(gd.read_tracker(cells, "messages")["time"]) == [0, 0, 0]


def as_samples(header="GAZE", missing=".", extra=""):
    """An .asc without its fixations, with a sample each 10 ms and both eyes named at START."""

    def samples(found):
        start, x = int(found[1]), found[3]
        seen = [f"{at}\t {x}\t 540.0\t 900.0" for at in range(start, start + int(found[2]), 10)]
        lost = f"{start + int(found[2])}\t {missing}\t {missing}\t 0.0"
        return "\n".join(line + extra for line in [*seen, lost])

    return sub(
        r"EFIX R +(\d+)\t\d+\t(\d+)\t +(\S+).*", samples,
        r"\nEVENTS\tGAZE", rf"\nSAMPLES\t{header}", r" \tRIGHT", r" \tLEFT\tRIGHT",
    )  # fmt: skip


RESOLUTION = (r"(EFIX.*)", r"\1\t 40.1\t 39.8", "RATE", r"RES\tRATE")
FLAGS = {
    "-res": sub(*RESOLUTION),
    "-t": sub(r"(FIX R|START) +", r"\1\t", r"\t +", r"\t"),
    "-nst": sub(r"(SFIX|START).*\n", ""),
    "-ftime": sub(r"\b(\d{5})\b", r"\1.0"),
    "-neye -r": as_samples(),
    "-miss a number": as_samples(missing="480"),
    "-miss a word": as_samples(missing="lost"),
    "-avg": as_samples(extra="\t...\t 960.0\t 540.0"),
    "-vel -input": as_samples(extra="\t 1.5\t 2.5\t 127.0\t..."),
}


@pytest.mark.parametrize("flags", FLAGS)
def test_flags_of_edf2asc(read, flags):
    assert looks(read("asc_stray_byte", FLAGS[flags])) == 2 * LOOKS


def test_href_beside_the_resolution(read):
    assert looks(read("asc_href", sub(*RESOLUTION))) == 2 * LOOKS


@pytest.mark.parametrize("text", ["2afc_on", "17"])
def test_an_offset_before_text_that_starts_with_a_digit(read, text):
    change = sub(r"(\d)0000 items_on", rf"\g<1>0014 14 {text}")
    assert looks(read("asc_href", change, start_message=text)) == 2 * LOOKS


def test_a_count_before_a_message_is_no_offset(tmp_path):
    lines = [f"MSG\t{1000 * i} {i} go" for i in range(1, 31)]
    (tmp_path / "p.asc").write_text("\n".join([*lines, "EFIX R 1 2 2 3 4 5\n"]))
    said = gd.read_tracker(tmp_path / "p.asc", "messages")
    assert said[["time", "text"]].to_numpy().tolist()[-1] == [30_000, "30 go"]


def test_offsets_may_rise_within_a_frame(tmp_path):
    lines = [f"MSG\t{1000 * i + i % 8} {i % 8} go" for i in range(1, 41)]
    (tmp_path / "p.asc").write_text("\n".join([*lines, "EFIX R 1 2 2 3 4 5\n"]))
    assert list(gd.read_tracker(tmp_path / "p.asc", "messages")["time"]) == [
        *range(1000, 41_000, 1000)
    ]


@pytest.mark.parametrize(
    ("encoding", "stray"),
    [("utf-8", b""), ("utf-8-sig", b""), ("utf-16", b""), ("cp1252", b""), ("cp1252", b"\x81\0")],
)
def test_messages_keep_their_letters(tmp_path, encoding, stray):
    text = "MSG\t1 Müsli\r\nEFIX R 1 2 2 3 4 5\r\nMSG\t2 end"
    (tmp_path / "p.asc").write_bytes(text.encode(encoding) + stray)
    assert gd.read_tracker(tmp_path / "p.asc", "messages")["text"][0] == "Müsli"


@pytest.mark.parametrize(
    "variables",
    [
        ["!V TRIAL_VAR rt 9", "!V TRIAL_VAR RT 1400", "!V TRIAL_VAR choice left"],
        ["TRIAL_VAR_LABELS rt RT choice", "!V TRIAL_VAR_DATA 9 1400 left"],
    ],
)
def test_variables_that_differ_in_case_are_two(read, variables):
    change = sub(r"END\t(\d+).*", "\n".join(rf"MSG\t\1 {each}" for each in variables))
    data = read("asc_href", change, trials=[], rt="RT", value_left="1", value_right="2")
    assert looks(data) == 2 * LOOKS


def on_the_trackers_clock(cells):
    start = cells["CURRENT_FIX_START"].astype(int) + cells["TRIAL_START_TIME"].astype(int)
    return cells.assign(CURRENT_FIX_START=start)


@pytest.mark.parametrize(
    ("change", "mapping"),
    [
        (table(on_the_trackers_clock), {}),
        (table(lambda cells: cells.sort_values("IP_LABEL", kind="stable")), {}),
        (table(lambda cells: cells.drop(columns="TRIAL_INDEX")), {}),
        (sub("_AREA_LABEL", "_AREAS", r"left\t1400", r"[ 1, 9]\t1400", "right\t1", "[ 2]\t1"),
         {"gaze_codes": "1:left,2:right,9:"}),
        (lambda text: text + "p1\t3\tchoice\t1\t0\t450\t9\tleft" + 4 * "\tUNDEFINEDnull", {}),
    ],
    ids=["absolute times", "by period", "no index", "lists of areas", "UNDEFINEDnull"],
)  # fmt: skip
def test_options_of_data_viewer(read, change, mapping):
    assert looks(read("interest_periods", change, **CHOICE, **mapping)) == 2 * LOOKS


TIME, DURATION = "Recording timestamp [ms]", "Gaze event duration"


def tobii(time=TIME, duration=DURATION, per_ms=(1, 1), rows="all", filtered=True):
    def changed(cells):
        fixating = cells["Eye movement type"] == "Fixation"
        if rows == "one for each fixation":
            first = cells["Eye movement type"] != cells["Eye movement type"].shift()
            cells = cells[(fixating & first) | (cells["Event"] != "")]
        elif rows == "of fixations":
            cells = cells[fixating | (cells["Event"] != "")]
        if not filtered:
            cells = cells.assign(**{DURATION: 20, "Eye movement type index": range(len(cells))})
        for name, factor in zip((TIME, DURATION), per_ms, strict=True):
            cells = cells.assign(**{name: (pd.to_numeric(cells[name]) * factor).astype("Int64")})
        return cells.rename(columns={TIME: time, DURATION: duration})

    return table(changed)


@pytest.mark.parametrize("rows", ["of fixations", "one for each fixation"])
@pytest.mark.parametrize(
    ("time", "duration", "per_ms"),
    [
        (TIME, f"{DURATION} [ms]", (1, 1)),
        ("Recording timestamp [\N{GREEK SMALL LETTER MU}s]", DURATION, (1000, 1)),
        ("Recording timestamp [\N{MICRO SIGN}s]", "Eye movement event duration [us]", (1000, 1000)),
        ("Recording timestamp", DURATION, (1, 1)),
        ("Recording timestamp", "Eye movement event duration", (1000, 1)),
        ("Recording timestamp", DURATION, (1000, 1000)),
    ],
)
def test_units_and_durations_of_tobii(read, time, duration, per_ms, rows):
    assert looks(read("tobii_area_names", tobii(time, duration, per_ms, rows))) == 2 * LOOKS


def test_tobiis_raw_filter_gives_samples(read):
    data = read("tobii_area_names", tobii(per_ms=(1, 1), filtered=False))
    assert looks(data) == 2 * LOOKS
    assert any("Made from samples" in note for note in data.notes)


@pytest.mark.parametrize(
    ("unit", "size"), [("[DACS px]", (1, 1)), ("[MCS px]", (1, 1)), ("(MCSnorm)", (1920, 1080))]
)
def test_tobiis_units_of_position(read, unit, size):
    def placed(cells):
        x = np.where(cells.iloc[:, -1] == "1", 1440, 480)
        points = {"X [DACS mm]": 7, f"X {unit}": x / size[0], f"Y {unit}": 540 / size[1]}
        return cells.assign(**{f"Fixation point {name}": at for name, at in points.items()})

    codes = {"left": "left", "right": "right"}
    data = read(
        "tobii_area_names", table(placed), regions=BOXES, screen=[1920, 1080], gaze_codes=codes
    )
    assert looks(data) == 2 * LOOKS


def test_a_stimulus_may_have_tobiis_separator_in_its_name(read):
    change = sub(r"shelf - (\w+) - price", r"shelf - 2 - \1")
    assert looks(read("tobii_area_names", change, gaze_codes="left:left,right:right")) == 2 * LOOKS
    labels = gd.read_tracker(FAULTS / "tobii_area_names" / "export.tsv")["label"]
    assert set(labels) == {"left - price", "right - price"}


def test_an_area_may_have_gazepoints_separator_in_its_name(read):
    change = sub(",left,", ",page-item-1,", ",right-", ",item-2-")
    codes = {"item-1": "left", "item-2": "right", "other": ""}
    assert looks(read("gazepoint_overlap", change, gaze_codes=codes)) == 2 * LOOKS


def results(write):
    return lambda text: write([json.loads(line) for line in text.splitlines()])


def as_csv(screens):
    cells = pd.DataFrame(screens)
    for name in ("webgazer_data", "webgazer_targets"):
        cells[name] = cells[name].map(json.dumps)
    return cells.to_csv(index=False, quoting=1)


def with_id_on_one_screen(people):
    asked = [{"trial_index": 0, "subject": screens[0].pop("subject")} for screens in people]
    return "".join(json.dumps([a, *screens]) for a, screens in zip(asked, people, strict=True))


@pytest.mark.parametrize(
    "write",
    [
        lambda people: "".join(map(json.dumps, people)),
        json.dumps,
        lambda people: "\n".join(json.dumps(each[0]) for each in people),
        lambda people: "\n\n".join(json.dumps({"trials": each}, indent=1) for each in people),
        lambda people: '{"consent": true}\n' + "\n".join(map(json.dumps, people)),
        lambda people: as_csv(people[0]) + as_csv([{"extra": 1} | people[1][0]]),
        with_id_on_one_screen,
    ],
    ids=[
        "appended",
        "listed",
        "by screen",
        "wrapped",
        "another component",
        "CSV",
        "ID on one screen",
    ],
)
def test_results_of_jatos(read, write):
    data = read("jatos", results(write))
    assert (looks(data), list(data.trials["subject"])) == (2 * SLOW, ["a", "b"])


def test_a_target_of_no_size_does_not_give_all_gaze_to_the_other(read):
    data = read("jatos", lambda text: text.replace('"right": 1690', '"right": 1190', 1))
    assert (looks(data), list(data.excluded["subject"])) == (SLOW, ["a"])


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("interest_periods", None, "IP_LABEL is 'cross' and 'choice'.*keep"),
        ("webgazer_no_times", None, "no times: t is null"),
        ("jatos", sub('"subject": ".", ', ""), "2 runs of the experiment"),
        ("asc_href", sub(r"\t +\d+\.0\t +540\.0", ""), "only in HREF"),
        ("asc_stray_byte", as_samples("HREF"), "without -sh or -sp"),
        ("asc_stray_byte", as_samples("PUPIL"), "without -sh or -sp"),
        ("asc_stray_byte", sub(r"\n[A-Z].*", "\n10200\t 1.0\t 2.0\t 3.0"), "without edf2asc's -s"),
        ("asc_stray_byte", sub("MSG.*\n", ""), "no message that begins"),
        ("gazepoint_overlap", sub("right-price", "left-right"), "'left' and 'right' overlap"),
        ("gazepoint_overlap", sub("FPOGD", "OTHER"), "lacks fields"),
        ("tobii_area_names", sub("Recording timestamp", "Computer timestamp"), "'Recording timest"),
        ("tobii_area_names", sub(r"\[ms\]", "[min]"), "is not ms or"),
        ("tobii_area_names", tobii(duration="x", rows="one for each fixation"), "not its duration"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, name, change, said):
    with pytest.raises(gd.InputError, match=said):
        read(name, change)


def test_a_trialid_before_the_recording_is_not_taken_for_the_stimulus(read):
    change = sub(r"940 TRIALID", "900 TRIALID")
    with pytest.raises(gd.InputError, match="50 ms before the recording starts"):
        read("asc_href", change, start_message="TRIALID")
    assert looks(read("asc_href", change, start_message="TRIALID", stimulus_delay=100)) == 2 * LOOKS
