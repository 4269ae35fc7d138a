"""The files that results write, so that one in their way is found before the work starts."""

from gazedrift.output.ownership import SUMMARY


def _files(*tables: str) -> list[str]:
    return [*(f"{name}.csv" for name in tables), SUMMARY]


COMPARISON_TABLES = _files("comparison", "tests", "people")
QUANTILE_TABLES = _files("parameters", "candidates", "quantiles", "excluded")
RECOVERY_TABLES = _files("recovery", "estimates", "power", "motor_null", "motor_estimates")


def result_files(formulas: bool, sampled: bool = False) -> list[str]:
    """Those of a fit, or of a posterior."""
    of_formulas = ["contrasts", "coefficients"] if formulas or sampled else []
    return _files("parameters", "priors" if sampled else "fits", "excluded", *of_formulas)
