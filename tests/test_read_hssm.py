import numpy as np
import pandas as pd
import pytest

import gazedrift as gd

ONSETS = np.array([[0, 0.3181234567891, 0.5], [0, 0, 0], [0, 0.25, 0]])
TRIALS = {
    "rt": [1.2, 0.4, 2.0], "response": [1, -1, -1], "r1": [3, 1, 5], "r2": [4, 6, 2],
    "flag": [1, 0, 0], "d": [3, 1, 2],
}  # fmt: skip
CELLS = {
    "padded arrays": list(ONSETS),
    "lists": [row[:d].tolist() for row, d in zip(ONSETS, TRIALS["d"], strict=True)],
    "HSSM's own tuples": list(map(tuple, ONSETS)),
    "padded with NaN": list(np.where(np.arange(3) < np.c_[TRIALS["d"]], ONSETS, np.nan)),
    "R": ["c(0, 0.3181234567891, 0.5)", "0", "c(0, 0.25, NA)"],
}


def frame(cells="lists", **changes):
    return pd.DataFrame(TRIALS | {"sacc_array": CELLS[cells], "sigma": 1.0} | changes)


def assert_read(data, rtol=1e-11):
    trials = data.arrays
    assert (list(trials.choice), list(trials.gaze)) == ([0, 1, 1], [1, 0, 1, 0, 0, 1])
    assert (list(data.trials["rt"]), list(trials.values[0])) == ([1200, 400, 2000], [3, 4])
    expected = [318.1234567891, 181.8765432109, 700, 400, 250, 1750]
    np.testing.assert_allclose(trials.duration, expected, rtol=rtol)


@pytest.mark.parametrize("cells", CELLS)
def test_arrays_are_read_from_cells_and_from_their_text(cells, tmp_path):
    assert_read(gd.read(frame(cells)))
    frame(cells).to_csv(tmp_path / "saved.csv")  # NumPy prints eight digits
    assert_read(gd.read(tmp_path / "saved.csv"), rtol=1e-7)


def test_efpts_archive(tmp_path):
    arrays = {f"covariates/{name}_data": TRIALS[name] for name in ("r1", "r2", "flag", "d")}
    arrays |= {"decision_data/rt_data": TRIALS["rt"], "decision_data/choice_data": [1, -1, -1]}
    path, settings = tmp_path / "addm.npz", {"params/eta": 0.3, "config/r_range": [1, 6]}
    np.savez_compressed(path, **arrays, **settings, **{"covariates/sacc_array_data": ONSETS})
    assert_read(gd.read(path))
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(gd.InputError, match=r"addm\.npz cannot be read"):
        gd.read(path)
    np.savez(path, **arrays)
    with pytest.raises(gd.InputError, match="has no sacc_array"):
        gd.read(path)
    np.savez(path, **arrays, sacc_array=np.array(CELLS["lists"], object))
    with pytest.raises(gd.InputError, match="cannot be read as plain NumPy arrays"):
        gd.read(path)


def test_people_covariates_units_and_missed_trials():
    data = gd.read(frame(participant_id=["007", "7", "7"], Mood="sad", rt=[1.2, -999, 60]))
    assert data.trials[["subject", "rt", "Mood"]].to_numpy().tolist() == [
        ["007", 1200, "sad"], ["7", 60_000, "sad"],
    ]  # fmt: skip
    assert list(data.excluded["reason"]) == ["no response"]
    assert list(gd.read(frame(who=[4, 5, 6]), mapping={"subject": "who"}).trials["subject"]) == [
        4,
        5,
        6,
    ]
    in_ms = frame(rt=[1200, 400, 2000], sacc_array=list(1000 * ONSETS))
    assert_read(gd.read(in_ms, time_unit="ms"))
    with pytest.raises(gd.InputError, match="in seconds, most trials"):
        gd.read(in_ms)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame(response=[1, 0, 1]), r"row 1, column 'response': '0' is not 1 .* or -1"),
        (frame(flag=[1, 2, 0]), "row 1, column 'flag': '2' is not 0"),
        (frame(d=[3, 2, 2]), "row 1, column 'd': '2' is not a number of fixations"),
        (frame("padded arrays", d=3), "row 2, column 'sacc_array'.*rise from 0"),
        (frame(sacc_array=[[0.1, 0.3, 0.5], [0], [0, 1]]), "row 0.*rise from 0"),
        (frame(sacc_array=["[0 ... 1]", "0", "0 1"]), "row 0.*not a list of onsets"),
        (frame(r1=[3, "x", 5]), "row 1, column 'r1': 'x' is not a number"),
        (frame(trial=1), "differs from row 0 of the same trial"),
        (frame(trial=[1, 2, 3]).iloc[[0, 0]], "no new number in its trial"),
        (frame().drop(columns="flag"), "no column flag"),
        (frame()[:0], "no rows"),
    ],
)
def test_errors_name_their_cause(table, message):
    with pytest.raises(gd.InputError, match=message):
        gd.read(table)
