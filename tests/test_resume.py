import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gazedrift as gd
from gazedrift.inference.saving.resume import resumable

IDENTITY = {"model": gd.ADDM(), "priors": {"theta": stats.norm(0, 1)}, "d": np.arange(3.0)}


def draws(seed, number):
    x = np.random.default_rng([seed, number]).normal(size=2)
    labels = {"who": pd.Categorical(["007", "=1+1"]), "n": pd.array([number, None], "Int16")}
    return pd.DataFrame({"x": x, "level": pd.Series([1, np.nan], dtype=object), **labels})


def run(folder, count=4, seed=None, identity=IDENTITY, progress=None):
    """The result, and which pieces were computed."""
    computed = []

    def work(seed, number):
        computed.append(number)
        return draws(seed, number)

    result = resumable(
        work, count, identity=identity, seed=seed, checkpoint=folder, progress=progress
    )
    for number, table in enumerate(result.tables):
        pd.testing.assert_frame_equal(table, draws(result.seed, number), check_exact=True)
    assert len(result.tables) == count
    return result.seed, sorted(computed)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_rerun_takes_up_the_seed_and_extends(tmp_path):
    seed, computed = run(tmp_path)
    assert computed == [0, 1, 2, 3]
    assert run(tmp_path, 6) == (seed, [4, 5])
    assert run(tmp_path, 2, seed) == (seed, [])
    assert run(None, 2, seed) == (seed, [0, 1])


def test_an_interruption_keeps_what_was_done(tmp_path):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tmp_path, 8, progress=interrupt)
    steps = []
    assert len(run(tmp_path, 8, progress=lambda *step: steps.append(step))[1]) == 5
    assert steps == [(done, 8) for done in range(3, 9)]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 2}, "seed. Its seed is 1"),
        ({"identity": IDENTITY | {"model": gd.ADDM(motor=100)}}, "model"),
        ({"identity": IDENTITY | {"priors": {"theta": stats.norm(0, 2)}}}, "priors"),
        ({"identity": IDENTITY | {"d": np.arange(4.0), "by": "subject"}}, "d and by"),
    ],
)
def test_another_run_is_refused_and_left_alone(tmp_path, change, named):
    run(tmp_path, seed=1)
    before = contents(tmp_path)
    with pytest.raises(gd.InputError, match=f"differs in {named}"):
        run(tmp_path, **change)
    assert contents(tmp_path) == before


def test_damaged_pieces_are_redone(tmp_path, caplog):
    seed, _ = run(tmp_path)
    before = contents(tmp_path)
    cut, flipped = tmp_path / "piece-000001.zip", tmp_path / "piece-000003.zip"
    cut.write_bytes(cut.read_bytes()[:200])
    number = draws(seed, 3)["x"].to_numpy().tobytes()
    flipped.write_bytes(flipped.read_bytes().replace(number, bytes(len(number))))
    assert run(tmp_path) == (seed, [1, 3])
    assert "damaged" in caplog.text
    assert contents(tmp_path) == before


def test_pieces_of_unknown_origin_are_refused(tmp_path):
    one, other = tmp_path / "one", tmp_path / "other"
    run(one, seed=1), run(other, seed=2)
    (other / "piece-000001.zip").replace(one / "piece-000001.zip")
    with pytest.raises(gd.InputError, match="another run"):
        run(one)
    (other / "checkpoint.zip").write_bytes(b"")
    with pytest.raises(gd.InputError, match="not a checkpoint's record"):
        run(other)
    (other / "checkpoint.zip").unlink()
    with pytest.raises(gd.InputError, match="has lost"):
        run(other)
    with pytest.raises(gd.InputError, match="whether a function has changed"):
        run(tmp_path / "new", identity={"gaze": draws})
