"""Tables are written as pandas writes them, but for text that a spreadsheet would run."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gazedrift import output

COLUMNS = {
    "whole": [1.0, -0.0, 0.0, np.nan],
    "extreme": [1e-5, np.inf, 1e16, 123456789012.5],
    "single": np.float32([0.1, np.nan, 2, 1e-7]),
    "count": pd.array([1, None, -3, 2**62], "Int64"),
    "flag": [True, False, True, True],
    'a "text", or none': ["a,b", 'é "c"', "d\ne", None],
    "category": pd.Categorical(["", "-1", None, "x"]),
    "mixed": pd.Series([1, True, -1.5, [0, 0.5]], dtype=object),
    "bytes": [b"\xff", b"a", None, b""],
    "day": pd.to_datetime(["2020-01-01", None, "2020-01-02", "2020-01-02"]),
}


def written(table, folder):
    output.write_table(folder / "table.csv", table)
    return (folder / "table.csv").read_bytes().decode()


@pytest.mark.parametrize("rows", [0, 4])
def test_the_text_is_that_of_pandas(rows, tmp_path, monkeypatch):
    monkeypatch.setattr(output.tables, "_ROWS", 3)
    whole = pd.DataFrame(COLUMNS)[:rows]
    for table in (whole, *(whole[[name]] for name in whole)):
        assert written(table, tmp_path) == table.to_csv(index=False, lineterminator="\n")


def test_numbers_of_any_size_are_as_python_prints_them(tmp_path):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=5000) * 10.0 ** rng.integers(-9, 19, 5000)
    lines = written(pd.DataFrame({"x": numbers}), tmp_path).split()
    assert lines == ["x", *map(repr, numbers.tolist())]


@pytest.mark.parametrize(
    "dtype", ["str", "string[python]", pd.ArrowDtype(pa.string()), "category", object]
)
def test_no_text_is_a_formula_or_breaks_its_row(dtype, tmp_path):
    table = pd.DataFrame({"=a": ["=1+1", "-2", "-x", "@b,c", "d\re", "=1+1"]}, dtype=dtype)
    assert written(table, tmp_path) == "'=a\n'=1+1\n-2\n'-x\n\"'@b,c\"\n\"d\re\"\n'=1+1\n"
