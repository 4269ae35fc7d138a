"""Eye trackers' exports, joined to behaviour. The files are simulated."""

import re
import tomllib

import numpy as np
import pandas as pd
import pytest
import tracker_files as files
from hypothesis import given, settings
from hypothesis import strategies as st
from tracker_files import BOXES, DELAY, WRITERS, behaviour, study

import gazedrift as gd
from gazedrift.cli import main
from gazedrift.data.mapping.shapes import checked_regions
from gazedrift.data.trackers import read_tracker, starter_mapping
from gazedrift.data.trackers.misorder import misordered

PARAMS = {"d": 2e-4, "sigma": 0.02, "theta": 0.3}
TABLE = study()
TRIALS = behaviour(TABLE)
each_format = pytest.mark.parametrize("write", WRITERS, ids=lambda write: write.__name__)


def read(written, table=TABLE, **changes):
    mapping = {"trials": behaviour(table)} | written | changes
    mapping = {key: value for key, value in mapping.items() if value is not None}
    return gd.read(mapping.pop("files"), mapping=mapping)


def looks(data):
    return data.fixations[["subject", "trial", "gaze", "onset", "duration"]].to_numpy().tolist()


EXPECTED = looks(gd.read(TABLE))


@pytest.fixture
def report(tmp_path):
    return files.report(TABLE, tmp_path)


@pytest.fixture
def asc(tmp_path):
    return files.asc(TABLE, tmp_path)


def edited(report, change):
    cells = change(pd.read_csv(report["files"], sep="\t", encoding="utf-16"))
    cells.to_csv(report["files"], sep="\t", index=False, encoding="utf-16")
    return report


@each_format
@settings(max_examples=2)
@given(seed=st.integers(0, 10**6), options=st.sampled_from([3, 2]))
def test_a_study_in_any_format_has_the_same_likelihood(tmp_path_factory, write, seed, options):
    table = study(seed, options=tuple(BOXES)[:options])
    written = write(table, tmp_path_factory.mktemp("export"))
    data, native = read(written, table), gd.read(table)
    assert looks(data) == looks(native)
    np.testing.assert_allclose(*(gd.loglik(gd.ADDM(), each, PARAMS) for each in (data, native)))


@each_format
def test_an_export_alone_says_what_it_is_and_gives_a_mapping_to_start_from(tmp_path, write):
    path = sorted(tmp_path.glob(write(TABLE, tmp_path)["files"].name))[0]
    start = tomllib.loads(starter_mapping(path))
    assert start["files"] == str(path)
    assert ("regions" in start) != ("gaze_codes" in start)
    assert read_tracker(path)["subject"].iloc[0] == "s0"
    with pytest.raises(gd.InputError, match=r"is (an? |jsPsych).* Most gaze .* still needs"):
        gd.read(path)


@pytest.mark.parametrize("write", WRITERS[:2] + WRITERS[3::2], ids=lambda write: write.__name__)
def test_a_damaged_export_is_read_or_refused_with_a_message(tmp_path, write):
    table = study(people=1)
    written = write(table, tmp_path)
    path = next(tmp_path.glob(written["files"].name))
    raw, rng = path.read_bytes(), np.random.default_rng(1)
    for at in 2 * rng.integers(0, len(raw) // 2, 2):
        for damaged in (raw[:at], raw[:at] + b"x\t" + raw[at + 2 :]):
            path.write_bytes(damaged)
            try:
                assert (read(written, table).fixations["duration"] > 0).all()
            except gd.InputError:
                continue


def test_an_asc_alone_names_its_messages_and_screen(asc, tmp_path):
    said = r"1000 by 800 pixels.*'items_on' \(3\).*start_message.*regions"
    with pytest.raises(gd.InputError, match=said):
        gd.read(tmp_path / "s0.asc")
    assert "items_on" in set(read_tracker(tmp_path / "s0.asc", "messages")["text"])


def test_other_files_are_no_exports(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.asc", index=False)
    assert starter_mapping(path) is None
    assert starter_mapping(tmp_path / "absent.csv") is None
    assert looks(gd.read(path)) == EXPECTED
    with pytest.raises(gd.InputError, match="is not an EyeLink"):
        read_tracker(path)
    with pytest.raises(gd.InputError, match="Remove regions"):
        gd.read(path, mapping={"regions": BOXES})


def test_a_report_mapped_by_hand_is_an_ordinary_table(report):
    data = read(
        report,
        subject=["RECORDING_SESSION_LABEL", "subject"],
        trial=["TRIAL_INDEX", "trial"],
        gaze="CURRENT_FIX_INTEREST_AREA_LABEL",
        duration="CURRENT_FIX_DURATION",
        onset=f"CURRENT_FIX_START - {DELAY}",
    )
    assert looks(data) == EXPECTED
    assert not any("tracker" in note for note in data.notes)


def test_a_report_without_index_period_or_labels(report):
    lacking = ["TRIAL_INDEX", "IP_START_TIME", "CURRENT_FIX_INTEREST_AREA_LABEL"]
    edited(report, lambda cells: cells.drop(columns=lacking))
    circles = {name: {"center": files.PLACES[name], "radius": 50} for name in ("left", "right")}
    assert looks(read(report, regions=circles, stimulus_delay=DELAY)) == EXPECTED
    assert (
        looks(read(report, regions=circles, stimulus_delay="shown - TRIAL_START_TIME")) == EXPECTED
    )
    assert "give stimulus_delay" in "".join(read(report, regions=circles).notes)
    with pytest.raises(gd.InputError, match=r"seconds.*\* 1000"):
        read(report, regions=circles, stimulus_delay=0.3)
    with pytest.raises(gd.InputError, match="no labels"):
        read(report, gaze_codes={"a": "left"})


def test_behaviour_in_the_report_itself(report):
    trials = TRIALS.rename(columns={"subject": "RECORDING_SESSION_LABEL", "trial": "TRIAL_INDEX"})
    assert looks(read(edited(report, lambda cells: cells.merge(trials)), trials=None)) == EXPECTED
    edited(report, lambda cells: cells.assign(rt=cells["rt"].mask(cells.index == 1, 9)))
    with pytest.raises(gd.InputError, match="row 3, column 'rt': '9' differs"):
        read(report, trials=None)


@pytest.mark.parametrize("unit", [None, "s"])
def test_behaviour_in_seconds_with_decimal_commas(report, tmp_path, unit):
    trials = TRIALS.assign(rt=TRIALS["rt"] / 1000, value_left=1.25, value_right=1.125)
    trials.to_csv(tmp_path / "trials.csv", sep=";", decimal=",", index=False)
    data = read(report, trials=tmp_path / "trials.csv", time_unit=unit)
    assert looks(data) == EXPECTED
    assert set(data.trials["value_right"]) == {1.125}


def test_trials_are_never_shifted(asc):
    from_0 = TRIALS.assign(trial=TRIALS["trial"] - 1)
    with pytest.raises(gd.InputError, match=r"tracker has .* 3\. Only the behaviour has trial 0"):
        read(asc, trials=from_0)
    by_order = read(asc, trials=from_0, pair_by="order")
    assert [row[2:] for row in looks(by_order)] == [row[2:] for row in EXPECTED]
    assert looks(read(asc, trials=TRIALS.drop(columns="trial"), trial_message=None)) == EXPECTED
    for pair_by in ("number", "order"):
        with pytest.raises(gd.InputError, match=r"'s0' has 3 trials in .* and 2 rows in"):
            read(asc, trials=TRIALS[1:], pair_by=pair_by)
    with pytest.raises(gd.InputError, match="order in which they ran"):
        read(asc, trials=TRIALS[::-1], pair_by="order")
    reversed_rows = read(asc, trials=TRIALS[::-1])
    assert sorted(looks(reversed_rows)) == sorted(EXPECTED)
    assert any("another order" in note for note in reversed_rows.notes)


@pytest.mark.parametrize(
    ("write", "rt"), [(files.report, "seconds"), (files.report, "key - 70"), (files.asc, None)]
)
def test_sorted_behaviour_without_numbers_is_refused(tmp_path, write, rt):
    table = study(trials=12)
    written, trials = write(table, tmp_path), behaviour(table).drop(columns="trial")
    if rt:
        trials = trials.assign(seconds=trials["rt"] / 1000, key=trials["rt"] + 70)
        trials = trials.drop(columns="rt")
    assert looks(read(written, trials=trials, rt=rt)) == looks(gd.read(table))
    resorted = pd.concat([trials[:12], trials[12:].sort_values("value_left")])
    with pytest.raises(gd.InputError, match=r"only in another order.*subject 's1'"):
        read(written, trials=resorted, rt=rt)


@pytest.mark.parametrize(
    ("length", "pause", "telling"),
    [
        (lambda rt, rng: rt - rng.uniform(0, 500, 400), np.inf, True),
        (lambda rt, rng: rt + rng.uniform(500, 3000, 400), 0, True),
        (lambda rt, rng: (rt + 300) * np.minimum(rng.uniform(0, 2.5, 400), 1), np.inf, False),
        (lambda rt, rng: rng.uniform(0, 4000, 400), np.inf, False),
        (lambda rt, rng: 8000 + rng.lognormal(7, 0.6, 400), 0, False),
        (lambda rt, rng: np.minimum(rt, 1500), 9000, False),
    ],
    ids=["gaze ends early", "jitter", "lost gaze", "fixed and lost", "fixed and jittered", "cut"],
)
def test_a_right_pairing_stands_whatever_ends_the_trials(length, pause, telling):
    rng = np.random.default_rng(1)
    rt = 300 + rng.lognormal(7, 0.6, 400)
    trials = pd.DataFrame({"person": np.arange(400) // 100, "rt": rt, "length": length(rt, rng)})
    trials["until_next"] = trials["length"] + pause
    assert misordered(trials).empty
    if telling:
        assert len(misordered(trials.assign(rt=np.sort(rt.reshape(4, -1)).ravel())))


def test_unpaired_trials_can_be_left_out_and_are_then_listed(asc):
    extra = pd.concat([TRIALS[1:], TRIALS[-1:].assign(trial=4)])
    data = read(asc, trials=extra, unpaired="exclude")
    assert looks(data) == [row for row in EXPECTED if row[:2] != ["s0", 1]]
    assert data.excluded[["subject", "trial"]].to_numpy().tolist() == [["s1", 4]]
    assert "Tracked but not in the behaviour, so left out: 1 trial." in data.notes
    by_order = read(asc, trials=TRIALS[1:], pair_by="order", unpaired="exclude")
    assert set(by_order.trials["subject"]) == {"s1"}
    practice = pd.concat([TRIALS[:1].assign(trial=0), TRIALS])
    assert looks(read(asc, trials=practice, keep="trial > 0")) == EXPECTED


def test_people_and_blocks_from_the_names_of_files(asc, tmp_path):
    (tmp_path / "s0.asc").rename(tmp_path / "sub-7_run-1.asc")
    (tmp_path / "s1.asc").rename(tmp_path / "sub-7_run-2.asc")
    trials = TRIALS.assign(subject=7, block=np.repeat([1, 2], 3))
    with pytest.raises(gd.InputError, match=r"tracker has 'sub-7_run-1'.*behaviour '7'"):
        read(asc, trials=trials[:3])
    with pytest.raises(gd.InputError, match="trial twice"):
        read(asc, trials=trials, file_name=r"sub-(\d+)")
    by_time = dict.fromkeys(["start_message", "end_message", "trial_message"])
    for changes in ({}, by_time | {"start_time": "shown"}):
        data = read(asc, trials=trials, file_name=r"sub-(\d+)_run-(\d+)", **changes)
        assert [row[1:] for row in looks(data)] == [row[1:] for row in EXPECTED]


@pytest.mark.parametrize(
    ("start", "said"), [("shown / 1000", "in seconds"), ("shown + 1e7", "one clock")]
)
def test_timestamps_on_another_clock(tmp_path, start, said):
    with pytest.raises(gd.InputError, match=said):
        read(files.gazepoint(TABLE, tmp_path), start_time=start)


def test_regions_on_attributes(report):
    regions = {"left/price": BOXES["left"], "right/taste": BOXES["right"]}
    fixations = read(report, regions=regions).fixations
    pairs = set(zip(fixations["gaze"], fixations["attribute"], strict=True))
    assert pairs == {("left", "price"), ("right", "taste")}


def moved(x=lambda x: x, y=lambda y: y):
    return {
        name: {"x": [*map(x, BOXES[name]["x"])], "y": [*map(y, BOXES[name]["y"])]}
        for name in ("left", "right")
    }


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"regions": moved(y=lambda y: 800 - y)}, "flipped.*800 - y"),
        ({"regions": moved(lambda x: x - 500, lambda y: 400 - y)}, "from the middle"),
        ({"regions": moved(lambda x: x / 1000, lambda y: y / 800)}, "gaze is in pixels"),
        ({"regions": moved(y=lambda y: y + 5000)}, ": 0% .* Most is at x 200 to 800"),
        ({"regions": BOXES | {"low": {"center": [320, 200], "radius": 21}}}, "'low' overlap"),
        ({"regions": {"left": [1, 2, 3, 4]}}, "must be like"),
        ({"regions": {"lft": BOXES["left"], "right": BOXES["right"]}}, "Did you mean 'left'"),
        ({"start_message": "item_on"}, "no message that begins.*'items_on'"),
        ({"start_message": "("}, "not a regular expression"),
        ({"trial_message": "TRIALID"}, "needs brackets"),
        ({"trial_message": "(response)"}, "at or before the start_message"),
        ({"start_time": "shown"}, "takes the place of all messages"),
        ({"file_name": "sub-(.)"}, "does not fit"),
        ({"duration": "dur"}, "needs no duration"),
        ({"eye": "both"}, "'left' or 'right'"),
        ({"min_dwell": -1}, "0 or more"),
        ({"screen": 1920}, "size in pixels"),
    ],
)
def test_mistakes_in_the_mapping(asc, changes, said):
    with pytest.raises(gd.InputError, match=said):
        read(asc, **changes)


def test_pixels_for_gaze_in_shares_of_the_screen(tmp_path):
    written = files.gazepoint(TABLE, tmp_path) | {"screen": None}
    with pytest.raises(gd.InputError, match=re.escape("screen = [1920, 1080]")):
        read(written)
    assert looks(read(written, regions=moved(lambda x: x / 1000, lambda y: y / 800))) == EXPECTED


def test_shapes_overlap_when_they_share_a_point():
    rng = np.random.default_rng(0)
    x, y = np.mgrid[-4:12:0.05, -4:12:0.05].reshape(2, -1) + 0.013
    for _ in range(60):
        (a, b), (c, d) = rng.integers(0, 7, (2, 2)), rng.integers(1, 4, (2, 2))
        given = [
            {"center": [*at], "radius": size[0]}
            if rng.random() < 0.5
            else {"x": [at[0], at[0] + size[0]], "y": [at[1], at[1] + size[1]]}
            for at, size in ((a, c), (b, d))
        ]
        one, other = (checked_regions({"a": each})["a"] for each in given)
        assert one.overlaps(other) == (one.contains(x, y) & other.contains(x, y)).any()


def tobii_of(hits):
    """A sample each 10 ms. L and R are on an option, B on both, - on none, and . is lost."""
    return pd.DataFrame(
        {
            "Recording timestamp": 10 * np.arange(len(hits)),
            "Gaze point X": [np.nan if hit == "." else 5 for hit in hits],
            "Gaze point Y": 5,
            "Presented Stimulus name": "items",
            "AOI hit [items - L]": [int(hit in "LB") for hit in hits],
            "AOI hit [items - R]": [int(hit in "RB") for hit in hits],
            "AOI hit [items - page]": [int(hit != ".") for hit in hits],
        }
    )


def test_samples_become_dwells():
    hits = "LLL..LLL--RR--LLLLLL........RRRRRR"
    trials = TRIALS[:1].assign(subject=1, rt=10 * len(hits))
    codes = {"L": "left", "R": "right", "other": ""}
    mapping = {"trials": trials, "start_message": "stimulus items", "gaze_codes": codes}

    def dwells(hits=hits, **more):
        data = gd.read(tobii_of(hits), mapping=mapping | more)
        return [tuple(row[2:]) for row in looks(data)], data.notes

    found, notes = dwells()
    assert found == [("left", 0, 200), ("right", 280, 60)]  # cleaning merges across the glance
    assert "Lost for up to 75 ms within a dwell, so bridged: 1 gap." in notes
    assert "Shorter than 50 ms, so dropped: 1 dwell." in notes
    assert dwells(bridge=10)[0] == [("left", 140, 60), ("right", 280, 60)]
    assert dwells(min_dwell=20)[0][:2] == [("left", 0, 80), ("right", 100, 20)]
    with pytest.raises(gd.InputError, match="'L' and 'R' overlap"):
        dwells(hits + "B")


@pytest.mark.parametrize(("start", "restarts"), [(r"trial (\d)", False), (r"media p(\d)", True)])
def test_gazepoint_samples_with_messages_or_a_clock_for_each_medium(start, restarts):
    step, trial = np.tile(np.arange(40), 2), np.repeat([1, 2], 40)
    cells = pd.DataFrame(
        {
            "TIME": (step + 40 * trial * (not restarts)) / 100,
            "BPOGX": np.where(step < 10 * trial, 0.2, 0.8),
            "BPOGY": 0.25,
            "BPOGV": (step != 30).astype(int),
            "USER": [f"trial {number}" for number in trial],
            "MEDIA_NAME": [f"p{number}" for number in trial],
        }
    )
    mapping = {"trial_message": start, "regions": moved(), "screen": files.SCREEN}
    data = gd.read(cells, mapping=mapping | {"trials": TRIALS[:2].assign(subject=1, rt=400)})
    assert list(data.fixations["duration"]) == [100, 300, 200, 200]


def test_a_trial_recorded_twice_is_not_glued(report):
    def twice(cells):
        again = cells[:2].assign(CURRENT_FIX_START=cells["CURRENT_FIX_START"][:2] + 10)
        return pd.concat([cells[:2], again, cells[2:]])

    with pytest.raises(gd.InputError, match="recorded twice"):
        read(edited(report, twice))


def test_a_resorted_report_is_not_paired_by_order(report):
    edited(report, lambda cells: cells.sort_values("TRIAL_INDEX", ascending=False, kind="stable"))
    with pytest.raises(gd.InputError, match="order in which they ran"):
        read(report, pair_by="order")


def test_codes_for_labels_do_not_blank_the_regions(report):
    with pytest.raises(gd.InputError, match="names none of the regions"):
        read(report, regions=BOXES, gaze_codes={"LeftImage": "left", "other": ""})


def test_keep_knows_the_tables_own_names(report):
    trials = TRIALS.rename(columns={"trial": "trial_no"})
    data = read(report, trials=trials, trial="trial_no", keep="trial_no > 1")
    assert set(data.trials["trial"]) == set(TRIALS["trial"][TRIALS["trial"] > 1])


def test_the_command_line_starts_a_mapping_and_takes_it(report, tmp_path, capsys):
    TRIALS.to_csv(path := tmp_path / "behaviour.csv", index=False)
    assert main(["check", str(report["files"]), str(path)]) == 1
    assert re.search(r"trials = .*behaviour.csv.*it has .*rt", "".join(capsys.readouterr()))
    regions = "".join(f"{name} = {{ center = {list(files.PLACES[name])}, radius = 50 }}\n"
                      for name in ("left", "right"))  # fmt: skip
    (mapping := tmp_path / "study.toml").write_text(f"trials = '{path}'\n[regions]\n{regions}")
    assert main(["check", str(report["files"]), "--mapping", str(mapping)]) == 0
    assert "an EyeLink fixation report" in capsys.readouterr().out
