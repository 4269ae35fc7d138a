"""gazedrift reproduce"""

from pathlib import Path
from typing import Literal

import gazedrift as gd
from gazedrift.cli.options import progress_bar


def reproduce(
    paper: Literal["2011"],
    /,
    *,
    data: Path | None = None,
    out: Path = Path("reproduction"),
    seed: int = 2011,
    threads: int | None = None,
) -> None:
    """Reproduce a paper from its public data.

    Args:
        paper: 2011 is Krajbich & Rangel, PNAS 108:13852.
        data: A folder with krajbich2010/data.csv and krajbich2011/data.csv. Without it, or
            GAZEDRIFT_DATA, they are downloaded.
        out: A folder for report.html, the figures and numbers.csv.
        seed: For the simulations.
        threads: How many cores to use. All, by default.
    """
    from gazedrift.inference.result import as_text
    from gazedrift.papers import krajbich_rangel_2011

    gd.set_threads(threads)
    with progress_bar("Reproducing") as progress:
        numbers = krajbich_rangel_2011.reproduce(out, data, seed, progress)
    print(as_text(numbers[~numbers["quantity"].str.endswith("_p")]))
    print(
        f"\nWrote {out / 'report.html'}, its figures, and numbers.csv, which has the P values too."
    )
