"""The mechanism beneath all writing: whose a file is, and runs that are published whole."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from folders import contents
from hypothesis import given, settings
from hypothesis import strategies as st

from gazedrift import InputError
from gazedrift.output import run, write_text
from gazedrift.output.ownership import KEPT, RECORD

OLD = {"a.csv": b"old", "b.csv": b"old", "figures/c.png": b"old"}
NEW = {"a.csv": b"new", "d.csv": b"new", "tables/e.csv": b"new"}
NAMES = st.sampled_from(["a.csv", "b.csv", "figures/a.png", "figures/b.png"])
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="it has no fork and no locks")


def write_run(folder, files, names=()):
    with run(folder, names) as staged:
        for name, text in files.items():
            write_text(staged / name, text.decode())


@settings(max_examples=150)
@given(st.lists(st.tuples(st.sampled_from(["user", "single", "run"]), st.sets(NAMES, min_size=1))))
def test_any_order_of_runs_single_files_and_edits_follows_the_rules(steps):
    """Against a dictionary that knows who wrote each file."""
    with tempfile.TemporaryDirectory() as temporary:
        folder, expected = Path(temporary), {}
        for number, (who, names) in enumerate(steps):
            names, text = sorted(names)[: 4 if who == "run" else 1], str(number).encode()
            allowed = who == "user" or all(expected.get(x, [""])[0] != "user" for x in names)
            try:
                if who == "user":
                    (folder / names[0]).parent.mkdir(exist_ok=True)
                    (folder / names[0]).write_bytes(text)
                elif who == "single":
                    write_text(folder / names[0], text.decode())
                else:
                    write_run(folder, dict.fromkeys(names, text))
            except InputError:
                assert not allowed
            else:
                assert allowed
                expected = {x: was for x, was in expected.items() if not was[0] == who == "run"}
                expected |= dict.fromkeys(names, (who, text))
            assert contents(folder) == {name: text for name, (_, text) in expected.items()}


def test_a_late_refusal_keeps_the_finished_files_until_a_run_succeeds(tmp_path):
    write_run(tmp_path, OLD)
    (tmp_path / "d.csv").write_text("mine")
    with pytest.raises(InputError, match=rf"d\.csv.*kept in .*{KEPT}"):
        write_run(tmp_path, NEW)
    assert contents(tmp_path) == OLD | {"d.csv": b"mine"}
    assert contents(tmp_path / KEPT) == NEW
    (tmp_path / "d.csv").unlink()
    write_run(tmp_path, NEW)
    assert sorted(os.listdir(tmp_path)) == [RECORD, "a.csv", "d.csv", "tables"]  # noqa: PTH208


@pytest.mark.parametrize("name", [RECORD, "tables"])
def test_a_users_file_in_place_of_the_record_or_a_subfolder_stays(name, tmp_path):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write_run(tmp_path, NEW, NEW)
    assert contents(tmp_path, hidden=True) == {name: b"mine"}


@pytest.mark.parametrize("name", ["../a.csv", "tables/../../a.csv", "{}/a.csv"])
def test_a_record_has_no_say_outside_its_folder(name, tmp_path):
    write_run(folder := tmp_path / "results", {"a.csv": b"same"})
    (tmp_path / "a.csv").write_text("same")
    record = json.loads((folder / RECORD).read_text())
    record["written_by_gazedrift"][name.format(tmp_path)] = record["written_by_gazedrift"]["a.csv"]
    (folder / "tables").mkdir()
    (folder / RECORD).write_text(json.dumps(record))
    write_run(folder, NEW)
    assert (tmp_path / "a.csv").exists()


@pytest.mark.parametrize("busy", [*OLD, "d.csv", "tables/e.csv", RECORD])
def test_a_file_that_cannot_be_moved_leaves_the_old_run(busy, tmp_path, monkeypatch):
    """As on Windows, while Excel has it open."""
    write_run(tmp_path, OLD)
    replace = Path.replace

    def unless_busy(source, target):
        if tmp_path / busy in (source, target):
            raise PermissionError(13, "In use")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", unless_busy)
        with pytest.raises(InputError, match="In use"):
            write_run(tmp_path, NEW)
    assert contents(tmp_path) == OLD
    write_run(tmp_path, NEW)
    assert contents(tmp_path) == NEW


def test_threads_join_the_run_whose_folder_they_are_given_and_no_other(tmp_path):
    names = [f"{number}.csv" for number in range(8)]
    with run(tmp_path) as staged, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: write_run(staged, {f"in{name}": b"run"}), names))
        list(pool.map(lambda name: write_text(tmp_path / name, "single"), names))
        assert sorted(contents(tmp_path)) == names
    assert len(contents(tmp_path)) == 16
    write_run(tmp_path, NEW)
    assert contents(tmp_path) == NEW | dict.fromkeys(names, b"single")


_SIGNALLED = """
import os, signal, sys
from pathlib import Path
from gazedrift.output import run, write_text

def write_run(folder, files):
    with run(folder) as staged:
        for name, text in files.items():
            write_text(staged / name, text.decode())

signal.signal(signal.SIGINT, signal.default_int_handler)
for stop in ("SIGINT", "SIGTERM", "SIGKILL"):
    for step in range(1, 100):
        write_run(folder := Path(f"{stop}-{step}"), OLD)
        if not os.fork():
            def count(event, _):
                global step
                if event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir"):
                    if (step := step - 1) == 0:
                        signal.raise_signal(getattr(signal, stop))
            sys.addaudithook(count)
            try:
                write_run(folder, NEW)
            finally:
                os._exit(step <= 0)
        if os.wait()[1] == 0:
            break
"""


@on_posix
def test_a_signal_at_any_change_on_disk_leaves_the_old_run_or_the_new(tmp_path):
    program = f"OLD, NEW = {OLD}, {NEW}{_SIGNALLED}"
    subprocess.run([sys.executable, "-W", "ignore", "-c", program], cwd=tmp_path, check=True)
    outcomes = set()
    for folder in tmp_path.iterdir():
        stop, left = folder.name.split("-")[0], contents(folder)
        outcomes.add((stop, "old" if left == OLD else "new" if left == NEW else "part"))
        assert left.items() <= OLD.items() or left.items() <= NEW.items()
        if stop == "SIGINT":
            assert not list(folder.glob(".*/"))
        write_text(folder / "later.txt", "")  # which mends what a kill cut short
        (folder / "later.txt").unlink()
        assert contents(folder) in (OLD, NEW)
        assert [path.name for path in folder.glob(".*")] == [RECORD]
        write_run(folder, {"a.csv": b"last"})
        assert contents(folder) == {"a.csv": b"last"}
    whole = {(stop, run) for stop in ("SIGINT", "SIGTERM", "SIGKILL") for run in ("old", "new")}
    assert outcomes == whole | {("SIGKILL", "part")}


@on_posix
def test_another_process_leaves_a_run_in_progress_alone(tmp_path):
    program = "import pathlib, gazedrift.output as o; o.write_text(pathlib.Path('x.txt'), '')"
    with run(tmp_path) as staged:
        write_text(staged / "a.csv", "new")
        subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert contents(tmp_path) == {"a.csv": b"new", "x.txt": b""}
