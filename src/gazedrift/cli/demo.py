"""gazedrift demo"""

from pathlib import Path

import gazedrift as gd
from gazedrift.cli.options import Seed, progress_bar
from gazedrift.cli.report import show_report, write_report

TRUTH = {"d": 2e-4, "sigma": 0.02, "theta": 0.3, "lapse": 0.02}
_PEOPLE, _TRIALS = 15, 80


def demo(*, out: Path = Path("gazedrift-demo"), seed: Seed = 1) -> None:
    """Simulate a three-option study, fit it, and write the report.

    Args:
        out: A folder for the simulated data and the report.
        seed: Another seed gives another study.
    """
    import numpy as np
    import pandas as pd

    from gazedrift.figures.report_folder import page_path, report_files, staged_page
    from gazedrift.inference.result import as_text
    from gazedrift.output import writable_folder, write_table

    writable_folder(page_path(out).parent)
    rng = np.random.default_rng(seed)
    names = ["value_left", "value_center", "value_right"]
    design = pd.DataFrame(rng.integers(1, 11, (_PEOPLE * _TRIALS, 3)), columns=names)
    design["subject"] = np.repeat(np.arange(1, _PEOPLE + 1), _TRIALS)
    gaze = gd.gaze.Stated(duration=rng.lognormal(np.log(400), 0.55, 1000))
    with progress_bar("Simulating"):
        data = gd.simulate(gd.ADDM(), design, TRUTH, seed=seed, gaze=gaze, non_decision=400)
    with staged_page(out, [*report_files(data), "simulated.csv"]) as page:
        with progress_bar("Fitting"):
            result = gd.fit(gd.ADDM(), data)
        write_table(page.parent / "simulated.csv", data.to_table())
        findings = write_report(result, page, 50, seed)
    table = result.table[["parameter", "estimate", "se", "low", "high"]].copy()
    table.insert(1, "truth", table["parameter"].map(TRUTH))
    summary = f"{data}.\n\n{as_text(table)}\n\n{result.verdict.splitlines()[0]}"
    show_report(out, summary, findings)
