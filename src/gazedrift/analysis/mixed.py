"""Linear and logistic mixed models over people. The only file that knows the glmm package."""

import warnings
from collections.abc import Mapping

import glmm
import numpy as np
import pandas as pd
from scipy.special import ndtr

from gazedrift.arrays import Floats, Integers

COLUMNS = ["term", "estimate", "se", "p", "status"]


def mixed_model(
    y: Floats,
    predictors: Mapping[str, Floats],
    person: Integers,
    logistic: bool = False,
    random_slopes: bool = True,
) -> pd.DataFrame:
    """Fit y ~ predictors + (1 + predictors | person), as lme4 would, leaving out rows with NaN.

    Linear models use REML and Satterthwaite's t, and logistic ones the Laplace approximation and
    Wald's z. With one person it is a plain regression. `status` is "ok", "singular" (a variance
    is 0 or a correlation ±1), "not converged" or "not estimable".
    """
    x = np.column_stack(list(predictors.values())).astype(float)
    known = np.isfinite(y) & np.isfinite(x).all(axis=1)
    y, x, person = y[known].astype(float), x[known], person[known]
    table = pd.DataFrame({"term": ["intercept", *predictors]}).reindex(columns=COLUMNS)
    table["status"] = "not estimable"
    if len(y) <= x.shape[1] + 2 or np.ptp(y) == 0:
        return table
    usable: list[int] = []
    centred = x - x.mean(axis=0)
    scale = np.where(np.ptp(x, axis=0) > 1e-12 * np.abs(x).max(axis=0), centred.std(axis=0), np.inf)
    for column in range(x.shape[1]):
        if np.linalg.matrix_rank((centred / scale)[:, [*usable, column]], rtol=1e-8) > len(usable):
            usable.append(column)

    # Standardised predictors are the same model, and much easier for the optimiser.
    columns = {f"x{i}": centred[:, i] / scale[i] for i in usable}
    fixed = " + ".join(["1", *columns])
    several = 1 < len(np.unique(person)) < len(y)
    random = f" + ({fixed if random_slopes else 1} | person)" * several
    with warnings.catch_warnings(action="ignore", category=glmm.DiagnosticWarning):
        fit = glmm.fit(
            columns | {"y": y, "person": pd.Categorical(person.astype(str))},
            f"y ~ {fixed}{random}",
            family="binomial" if logistic else "gaussian",
        )
    rows = [0, *(i + 1 for i in usable)]
    if not fit.converged:
        table.loc[rows, "status"] = "not converged"
        return table
    back = np.diag([1, *(1 / scale[usable])])
    back[0, 1:] = -x.mean(axis=0)[usable] / scale[usable]
    table.loc[rows, "estimate"] = back @ fit.beta
    table.loc[rows, "se"] = np.sqrt((back @ fit.vcov @ back.T).diagonal())
    p = 2 * ndtr(-np.abs(fit.beta / fit.se)) if logistic else fit.coef_p
    table.loc[rows[1:], "p"] = p[1:]
    table.loc[rows, "status"] = "singular" if fit.singular else "ok"
    return table
