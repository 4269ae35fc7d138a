"""The public functions that evaluate a model at given parameters."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd

from gazedrift.arrays import Floats
from gazedrift.data.recording import Recording
from gazedrift.errors import InputError, LimitError, counted, listed
from gazedrift.models.protocol import Likelihood, Model, Params, TrialBeyondLimits
from gazedrift.models.study_settings import suited_to_params, suited_to_study


def loglik(model: Model, data: Recording, params: Params) -> Floats:
    """The log density, per ms, of each trial's choice and decision time given its fixations.

    Each parameter is a number, or an array with one entry per row of `data.trials`.
    """
    with _evaluating(suited_to_params(model, params), data) as likelihood:
        return likelihood.loglik(likelihood.check(params))


def score(model: Model, data: Recording, params: Params) -> pd.DataFrame:
    """The gradient of `loglik`: one row per trial, and one column per given parameter."""
    with _evaluating(suited_to_params(model, params), data) as likelihood:
        _, columns = likelihood.loglik_and_score(likelihood.check(params))
    return pd.DataFrame(columns, index=data.trials.index)


def jax_loglik(model: Model, data: Recording) -> Callable[[Mapping[str, Any]], Any]:
    """`loglik` as a function of the parameters that JAX can compile, batch and differentiate.

    It has first derivatives only, and gives NaN where `loglik` would raise an error.
    """
    with _evaluating(model, data) as likelihood:
        data = data.snapshot()

    def traced(params: Mapping[str, Any]) -> Any:
        suited = suited_to_params(model, params)
        return (likelihood if suited == model else suited.likelihood(data)).traced(params)

    return traced


def require_model(model: Model) -> None:
    if isinstance(model, type) or not hasattr(model, "likelihood"):
        raise InputError("The first argument must be a model, such as gazedrift.ADDM().")


def likelihood_of(model: Model, data: Recording) -> Likelihood:
    require_model(model)
    if not isinstance(data, model.takes):
        kind = model.takes
        raise InputError(f"The second argument must be {kind.__name__}. Get it from {kind.READER}.")
    if len(data.trials) == 0:
        raise InputError("The data have no trials.")
    return model.likelihood(data)


def to_fit(model: Model, data: Recording) -> tuple[Model, Likelihood]:
    """The model with the settings that it takes from this study, and its likelihood."""
    likelihood = likelihood_of(model, data)
    suited = suited_to_study(model, data)
    return (model, likelihood) if suited == model else (suited, suited.likelihood(data))


@contextmanager
def _evaluating(model: Model, data: Recording) -> Iterator[Likelihood]:
    likelihood = likelihood_of(model, data)
    if len(unusable := likelihood.unusable):
        logging.getLogger("gazedrift").warning(
            "The log-likelihood is 0 for %s with %s: rows %s.",
            counted(len(unusable), "trial"), listed(unusable.unique()), listed(unusable.index),
        )  # fmt: skip
    try:
        yield likelihood
    except TrialBeyondLimits as error:
        trial = data.describe_trial(error.row)
        raise LimitError(f"The trial with {trial} cannot be computed accurately. {error}") from None
