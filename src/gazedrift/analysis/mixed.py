"""Linear and logistic mixed models over people. The only file that knows glmm, for the linear."""

import warnings
from collections.abc import Mapping, Sequence

import glmm
import numpy as np
import pandas as pd

from gazedrift.analysis.design import Design
from gazedrift.analysis.laplace import Estimate
from gazedrift.analysis.regression import Regression, fit_mixed_logit, summarise
from gazedrift.arrays import Floats, Integers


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
    design = Design(y, predictors, person)
    fit = (fit_mixed_logit if logistic else _linear)(design, design.names if random_slopes else [])
    table = fit.table.assign(status="not estimable")
    table.loc[design.kept, "status"] = fit.status
    table.loc[0, "term"], table.loc[0, "p"] = "intercept", np.nan
    return table


def _linear(design: Design, random: Sequence[str]) -> Regression:
    if not design.estimable:
        return summarise(design, None)
    names = ["1", *(f"x{term}" for term in design.kept[1:])]
    varying = " + ".join(names[column] for column in design.columns(random))
    columns = dict(zip(names[1:], design.x.T[1:], strict=True))
    with warnings.catch_warnings(action="ignore", category=glmm.DiagnosticWarning):
        fit = glmm.fit(
            columns | {"y": design.y, "person": pd.Categorical(design.person.astype(str))},
            f"y ~ {' + '.join(names)}" + f" + ({varying} | person)" * design.grouped,
        )
    status = "not converged" if not fit.converged else "singular" if fit.singular else "ok"
    result = summarise(design, Estimate(status, fit.beta, fit.vcov, np.nan))
    if fit.converged:
        result.table.loc[design.kept[1:], "p"] = fit.coef_p[1:]  # each has its own df
    return result
