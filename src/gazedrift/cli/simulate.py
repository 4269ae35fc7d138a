"""gazedrift simulate"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import gazedrift as gd
from gazedrift.cli.modelling import Modelling
from gazedrift.cli.options import Files, Reading, Repeats, Seed, assignments
from gazedrift.errors import InputError

_TABLE = "simulated.csv"
Gaze = Literal["corrected", "paper", "random", "alternating", "observed", "evidence"]


def simulate(
    files: Files,
    /,
    *,
    params: Annotated[list[str], Parameter(negative="")],
    out: Path,
    repeats: Repeats = 1,
    seed: Seed = None,
    gaze: Gaze | None = None,
    strength: float | None = None,
    non_decision: float | None = None,
    threads: int | None = None,
    modelling: Modelling = Modelling(),
    reading: Reading = Reading(),
) -> None:
    """Simulate the aDDM, a variant of it or GLAM on a study's choice sets.

    Args:
        files: Tables with one row per fixation.
        params: As in `--params d=0.0002,sigma=0.02,theta=0.3`.
        out: A folder for simulated.csv, a native table.
        repeats: How often each trial is simulated.
        seed: Makes the result repeatable.
        gaze: The gaze process, estimated from the files; corrected by default. GLAM keeps the
            observed shares. With evidence, the rival account: gaze stays on an option that leads.
        strength: For `--gaze evidence`, how strongly, from 0 to 20. The rival also has theta=1.
        non_decision: A fixed non-decision time in ms. By default it is resampled from the files.
        threads: How many cores to use. All, by default.
    """
    from gazedrift import output

    gd.set_threads(threads)
    if (gaze == "evidence") != (strength is not None):
        raise InputError("Give --gaze evidence and --strength together, as in --strength 1.")
    process = gaze if strength is None else gd.gaze.EvidenceDriven(strength=strength)
    model, values, data = modelling.model(), assignments("--params", params), reading.read(files)
    with output.files(out, [_TABLE], "data", reading.inputs(files)) as staged:
        simulated = gd.simulate(
            model, data, values, repeats, seed, gaze=process, non_decision=non_decision
        )
        output.write_table(staged / _TABLE, simulated.to_table())
    print(f"{simulated}.\nWrote {out / _TABLE}.")
