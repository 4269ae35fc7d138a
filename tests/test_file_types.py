"""Every type of file gives the data that the CSV does, or says what is wrong with it."""

import io
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
from cases import native_table, random_cases
from file_cases import PEOPLE, STUDY, TEXT, WRITERS, mat_columns, mat_records, r_frame, xlsx
from scipy.io import savemat

import gazedrift as gd
from gazedrift.data.file_types import delimited

REFERENCE = Path(__file__).parent / "reference"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "study.csv"
    path.write_text(TEXT, encoding="utf-8")
    return gd.read(path)


def assert_same(first, second, tables=("trials", "fixations", "excluded")):
    for table in tables:
        pd.testing.assert_frame_equal(
            getattr(first, table), getattr(second, table), check_exact=True
        )


def test_the_csv(clean):
    assert clean.trials[["subject", "value_left", "cond", "day"]].to_numpy().tolist() == [
        ["007", 1.1, 1, "2024-01-31"],
        ["7", -4, 2, "2024-02-01"],
    ]
    assert list(clean.fixations["duration"]) == [318, 1160, 650.5]


@pytest.mark.parametrize("name", WRITERS)
def test_every_type_gives_the_same_data(name, clean, tmp_path):
    WRITERS[name](STUDY, tmp_path / name)
    assert_same(gd.read(tmp_path / name), clean)


def test_a_workspace_that_r_saved(clean):
    assert_same(gd.read(REFERENCE / "workspace.RData"), clean)


@pytest.mark.parametrize("name", ["study.xlsx", "study.parquet", "study.rds", "rows.mat"])
def test_two_step_tables(name, tmp_path):
    draws = np.random.default_rng(1).integers(1, 3, (4, 20))
    table = pd.DataFrame(dict(zip(("choice1", "state", "choice2", "reward"), draws, strict=True)))
    table = table.assign(reward=table["reward"] - 1, subject=np.repeat(["007", "7"], 10))
    WRITERS[name](table, tmp_path / name)
    assert_same(gd.two_step.read(tmp_path / name), gd.two_step.read(table), ["trials"])


def test_lists_in_parquet_travel_along(tmp_path):
    STUDY.assign(samples=[[1, 2]] * len(STUDY)).to_parquet(tmp_path / "a.parquet")
    assert "samples" in gd.read(tmp_path / "a.parquet").trials


def test_choosing_among_sheets(tmp_path, clean):
    book = tmp_path / "a#b.xlsx"
    xlsx(book, people=PEOPLE, first=STUDY[:3], second=STUDY[3:])
    with pytest.raises(gd.InputError, match=r"tables 'first' and 'second'.*b.xlsx#first"):
        gd.read(book)
    with pytest.raises(gd.InputError, match="Did you mean 'second'"):
        gd.read(f"{book}#secnd")
    both = gd.read(f"{book}#First", tmp_path / "*.xlsx#second")
    assert list(both.fixations["duration"]) == list(clean.fixations["duration"])

    looks = ["subject", "trial", "gaze", "duration", "pupil"]
    xlsx(book, gaze=STUDY[looks], trials=STUDY.drop(columns=looks[2:]).drop_duplicates())
    joined = gd.read(f"{book}#gaze", mapping={"trials": f"{book}#trials"})
    pd.testing.assert_frame_equal(joined.trials, clean.trials, check_like=True)


def test_a_sheet_that_was_passed_over_is_noted(tmp_path):
    xlsx(tmp_path / "a.xlsx", old=STUDY.drop(columns="gaze"), new=STUDY)
    assert "a.xlsx#new: read in place of old" in gd.read(tmp_path / "a.xlsx").notes[0]


@pytest.mark.parametrize("cell", ["#DIV/0!", pd.Timestamp("2024-05-01"), "long"])
def test_a_sheets_errors_name_its_own_row(cell, tmp_path):
    xlsx(tmp_path / "a.xlsx", gaze=STUDY.assign(duration=[318, 40, cell, 650.5, 650]))
    with pytest.raises(gd.InputError, match=r"a.xlsx, row 6, column 'duration': '(#DIV|2024|long)"):
        gd.read(tmp_path / "a.xlsx")


def test_statas_codes_and_labels(tmp_path):
    table = STUDY[:4].assign(choice=[1, 1, 1, 2], gaze=[2, 0, 1, 2], subject=[1, 1, 1, 2])
    names = {0: "none", 1: "Left", 2: "Right"}
    table.to_stata(tmp_path / "a.dta", value_labels={"choice": names, "gaze": names})
    assert list(gd.read(tmp_path / "a.dta").fixations["gaze"]) == ["right", "left", "right"]
    swapped = gd.read(tmp_path / "a.dta", mapping={"choice_codes": "1:right,2:left"})
    assert list(swapped.trials["choice"]) == ["right", "left"]


def test_a_matrix_with_names(tmp_path):
    names = ["subject", "trial", "rt", "choice", "value_1", "value_2", "gaze", "duration"]
    matrix = np.array([[1, 1, 900, 2, 3, 4, 1, 300], [1, 1, 900, 2, 3, 4, 2, 500]])
    savemat(tmp_path / "a.mat", {"data": matrix, "names": np.array(names, object)})
    assert_same(gd.read(tmp_path / "a.mat"), gd.read(pd.DataFrame(matrix, columns=names)))
    savemat(tmp_path / "a.mat", {"data": matrix})
    with pytest.raises(gd.InputError, match="a matrix beside a cell array"):
        gd.read(tmp_path / "a.mat")


def test_a_fixations_samples_do_not_repeat_it(tmp_path, clean):
    rows = pd.DataFrame(mat_columns(STUDY)).to_dict("records")
    savemat(tmp_path / "a.mat", {"s": mat_records([row | {"x": np.ones(3)} for row in rows])})
    data = gd.read(tmp_path / "a.mat")
    assert_same(data, clean)
    assert "another length: x" in data.notes[0]


def test_a_matlab_table_is_explained(tmp_path):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    def flags(array_class):
        return element(6, struct.pack("<II", array_class, 0))

    reference = flags(13) + element(5, struct.pack("<2i", 6, 1)) + element(1, b"")
    reference += element(6, struct.pack("<6I", 0xDD000000, 2, 1, 1, 1, 1))
    names = b"".join(element(1, name) for name in (b"T", b"MCOS", b"table"))
    savemat(file := io.BytesIO(), {"screen": [800, 600]})
    table = element(14, flags(17) + names + element(14, reference))
    (tmp_path / "a.mat").write_bytes(file.getvalue() + table)
    with pytest.raises(gd.InputError, match=r"MATLAB object.*writetable"):
        gd.read(tmp_path / "a.mat")


def test_files_without_one_table(tmp_path):
    rdata.write_rda(tmp_path / "a.RData", {"one": r_frame(STUDY), "two": r_frame(STUDY)})
    rdata.write_rds(tmp_path / "a.rds", [1, 2])
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", TEXT)
    for name, message in {"RData": "#one", "rds": "no data frame", "zip": "Unpack"}.items():
        with pytest.raises(gd.InputError, match=message):
            gd.read(tmp_path / f"a.{name}")


@pytest.mark.parametrize("last", ["Total,,7000,,,,,2818.5,,,", "Summe:,6,7000,,9,25,,2818.5,7,,15"])
def test_a_row_of_totals_is_no_trial(last, tmp_path, clean):
    (tmp_path / "a.csv").write_text(TEXT + last, encoding="utf-8")
    data = gd.read(tmp_path / "a.csv")
    assert_same(data, clean)
    assert "row 7: left out as a row of totals" in data.notes[0]


def test_a_person_named_total_stays(tmp_path):
    (tmp_path / "a.csv").write_text(TEXT.replace("Zoë", "Total"), encoding="utf-8")
    assert list(gd.read(tmp_path / "a.csv").excluded["subject"]) == ["Total"]


def test_a_tiny_file_with_typographic_minus_signs(tmp_path):
    text = (
        "subject,trial,rt,choice,value_left,value_right,gaze,duration\ns,1,900,left,-1,-7,right,318"
    )
    (tmp_path / "a.csv").write_text(text.replace("-", "\N{MINUS SIGN}"), encoding="utf-8")
    assert gd.read(tmp_path / "a.csv").arrays.values.tolist() == [[-1, -7]]


def resaved(table, rng):
    """The bytes of a table, with a random choice of the habits of spreadsheets and locales."""
    delimiter = rng.choice(list(",;\t"))
    marks = str.maketrans(",.", rng.choice([".,", " ,", "\N{NO-BREAK SPACE},", "'.", ",."]))
    form = rng.choice(["{:.2f}", "{:,.2f}"])
    numbers = table.select_dtypes(float).map(lambda x: form.format(x).translate(marks))
    table = table.assign(**numbers).rename(columns=rng.choice([str, str.upper, " {} ".format]))
    lines = table.to_csv(sep=delimiter, index=rng.random() < 0.5, quoting=int(rng.integers(2)))
    lines = lines.splitlines()
    lines.insert(rng.integers(1, len(lines)), rng.choice(["", delimiter * 3]))
    lines = ["Snack study", ""] * rng.integers(2) + lines
    text = rng.choice(["\n", "\r\n", "\r"]).join(lines)
    return text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


@pytest.mark.parametrize("seed", range(16))
def test_a_resaved_file_gives_the_same_data(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_SAMPLE", 300 if seed % 2 else 10**6)  # as if it were long
    table = native_table(random_cases(12, 2, seed), people=2).round(2)
    table["subject"] = np.where(table["subject"] == 0, "Zoë", "007")
    (tmp_path / "a.csv").write_bytes(resaved(table, np.random.default_rng(seed)))
    data, expected = gd.read(tmp_path / "a.csv"), gd.read(table)
    for name in ("values", "choice", "first", "gaze", "duration"):
        assert np.array_equal(getattr(data.arrays, name), getattr(expected.arrays, name))
    assert list(data.trials["subject"]) == list(expected.trials["subject"])
    assert list(data.trials["rt"]) == list(expected.trials["rt"])


ODD_CELLS = ["", " ", "-1", "0", "1e308", "1e-320", "inf", "x", "1,5", "#REF!", "Total", "9" * 30]


def damaged(name, path, rng):
    harm = rng.integers(4)
    table = STUDY.copy()
    if harm == 0:
        table = table[rng.random(len(table)) < 0.6]
    elif harm == 1:
        column = rng.choice(table.columns.drop("day"))
        table[column] = table[column].astype(str).mask(rng.random(5) < 0.5, rng.choice(ODD_CELLS))
    WRITERS[name](table if len(table) else STUDY, path)
    raw = bytearray(path.read_bytes())
    if harm == 2:
        del raw[rng.integers(len(raw)) :]
    elif harm == 3:
        raw[rng.integers(len(raw))] = rng.integers(256)
    path.write_bytes(raw)


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_gives_data_or_a_message(name, tmp_path):
    rng = np.random.default_rng(list(WRITERS).index(name))
    for _ in range(6):
        damaged(name, tmp_path / name, rng)
        try:
            outcome = gd.read(tmp_path / name)
        except gd.InputError as error:
            outcome = str(error)
        if isinstance(outcome, str):
            assert name in outcome
        else:
            assert (outcome.arrays.decision_time <= outcome.trials["rt"] + 1e-6).all()
