"""Results that version 0.4.0 saved open with the numbers that it gave for them."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest
from saved_numbers import numbers, utility

import gazedrift as gd

FOLDER = Path(__file__).parent / "reference" / "format-1"
EXPECTED = json.loads((FOLDER / "numbers.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_with_the_same_labelled_numbers(name):
    result = gd.load(FOLDER / f"{name}.gazedrift", rules=[utility])
    found = numbers(result)
    for part, lines in EXPECTED[name].items():
        now, then = (pd.read_csv(io.StringIO("\n".join(x))) for x in (found[part], lines))
        pd.testing.assert_frame_equal(now, then, rtol=1e-7, atol=1e-12)
    assert "Verdict" in str(result)


def test_it_refits_as_it_was_fitted():
    fit = gd.load(FOLDER / "fit-addm.gazedrift")
    again = fit.refit()
    assert (again.formulas, again.model.lapse_median) == (("theta ~ age",), 1500)
    assert again.loglik == pytest.approx(fit.loglik)
    fresh = gd.fit(gd.ADDM(), fit.data, formulas="theta ~ age")
    assert (len(fresh.formulas), fresh.model.lapse_median) == (4, 375)
