"""gazedrift reproduce"""

from pathlib import Path
from typing import Literal

import gazedrift as gd
from gazedrift.cli.options import Seed, progress_bar
from gazedrift.errors import InputError


def reproduce(
    paper: Literal["2011", "2016"],
    /,
    *,
    data: Path | None = None,
    out: Path = Path("reproduction"),
    seed: Seed = None,
    threads: int | None = None,
) -> None:
    """Reproduce a paper: from its public data, or else on simulated people.

    Args:
        paper: 2011 is Krajbich & Rangel, PNAS 108:13852. 2016 is the supplement of Konovalov &
            Krajbich, Nature Communications 7:12438, whose data are not public.
        data: For 2011, a folder with krajbich2010/data.csv and krajbich2011/data.csv. Without it,
            or GAZEDRIFT_DATA, they are downloaded.
        out: A folder for report.html, the figures and the tables.
        seed: For the simulations. By default, the paper's year.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.inference.result import as_text

    gd.set_threads(threads)
    seed = int(paper) if seed is None else seed
    with progress_bar("Reproducing") as progress:
        if paper == "2011":
            from gazedrift.papers import krajbich_rangel_2011

            numbers = krajbich_rangel_2011.reproduce(out, data, seed, progress)
            summary = as_text(numbers[~numbers["quantity"].str.endswith("_p")])
            files = "its figures, and numbers.csv, which has the P values too"
        elif data:
            raise InputError(
                "2016 runs on simulated people. For your data, use gazedrift two-step."
            )
        else:
            from gazedrift.papers import konovalov_krajbich_2016

            table = as_text(konovalov_krajbich_2016.reproduce(out, seed, progress))
            summary = f"All data are simulated. Table 1 beside the simulated people:\n{table}"
            files = "its figures and its tables"
    print(f"{summary}\n\nWrote {out / 'report.html'}, {files}.")
