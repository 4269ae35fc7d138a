"""gazedrift demo"""

from pathlib import Path

from gazedrift.cli.fit import fit


def demo(*, out: Path | None = None) -> None:
    """Fit a small simulated study that comes with gazedrift.

    Args:
        out: A folder for the results.
    """
    print("Simulated data, made with d = 0.0002, sigma = 0.02, theta = 0.3 and no lapses.\n")
    fit([Path(__file__).with_name("simulated_study.csv")], out=out)
