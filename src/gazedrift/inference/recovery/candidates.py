"""What a recovery simulates and fits, whether it is stated or taken from a result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gazedrift.data.recording import Recording
from gazedrift.errors import InputError
from gazedrift.inference.bayes.posterior import Posterior
from gazedrift.inference.fitted_params import fitted_params
from gazedrift.inference.formulas import Formula, Formulas
from gazedrift.inference.priors import Priors
from gazedrift.inference.result import Fit
from gazedrift.inference.shared_terms import AsWritten
from gazedrift.models.protocol import Model, Params
from gazedrift.models.study_settings import suited_to_params
from gazedrift.models.verbs import require_model


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model with its true parameters, and how it is fitted.

    Args:
        model: For example `ADDM()` or `two_step.Hybrid()`.
        params: The truth: each a number, or an array with one entry per trial of the design.
        between: SDs over people, on each parameter's link scale.
        fix: As for `fit`, like the rest. A fixed value is also true, unless `params` differs.
    """

    model: Model
    params: Params
    between: Mapping[str, float] | None = None
    fix: Params | None = None
    formulas: Formulas = None
    priors: Priors | None = None
    starts: int | None = None

    @property
    def truth(self) -> dict[str, Any]:
        return _with_sigma({} if self.fix is None else self.fix) | _with_sigma(self.params)


Source = Candidate | Fit | Posterior


def candidates_of(
    sources: Mapping[str, Any], design: Any, params: Params | None, **settings: Any
) -> dict[str, Candidate]:
    """Any `params` and settings that are not None take the place of each source's own."""
    changes = {name: value for name, value in settings.items() if value is not None}
    found = {name: _candidate(each, design, params, changes) for name, each in sources.items()}
    _require_comparable(found)
    return found


def sources_of(model: Any) -> dict[str, Any]:
    if not isinstance(model, Mapping):
        return {"model" if isinstance(model, Source) else type(model).__name__: model}
    if len(model) < 2 or not all(isinstance(name, str) and name for name in model):
        raise InputError("Model recovery needs two or more candidates, each under a name.")
    for name, each in model.items():
        if not isinstance(each, Source):
            raise InputError(f"{name} must be a fit, or a gazedrift.Candidate(model, params).")
    return dict(model)


def _candidate(
    source: Any, design: Any, params: Params | None, changes: dict[str, Any]
) -> Candidate:
    if isinstance(source, Fit | Posterior):
        truth: Params = source.params
        if isinstance(design, Recording):
            truth = source.params_for(design)
        elif isinstance(source, Fit) and not source.by and isinstance(design, pd.DataFrame):
            truth = fitted_params(source, design) | source.fixed
        elif any(np.ndim(value) for value in truth.values()):
            raise InputError(
                "These estimates differ between trials, so they do not carry over to planned "
                "ones. Use a pooled fit, or give the model and its params."
            )
        own = Candidate(source.model, truth, fix=source.fixed)
        if isinstance(source, Fit):
            refixed = "fix" in changes and source.given_formulas is not None
            formulas = source.given_formulas if refixed else AsWritten(source.formulas)
            own = replace(own, formulas=formulas, priors=source.priors, starts=source.starts)
        else:  # the studies are fitted by maximum likelihood, which has no random terms
            parsed = map(Formula.parse, source.formulas)
            own = replace(own, formulas=[f"{each.parameter} ~ {each.fixed}" for each in parsed])
    else:
        own = source if isinstance(source, Candidate) else Candidate(source, {})
    truth = _with_sigma(own.params) | _with_sigma({} if params is None else params)
    model = suited_to_params(suited_to_params(own.model, params), own.params)
    return replace(own, model=model, params=truth, **changes)


def _require_comparable(candidates: Mapping[str, Candidate]) -> None:
    for each in candidates.values():
        require_model(each.model)
    kinds = {name: each.model.observes() for name, each in candidates.items()}
    if len(set(kinds.values())) > 1:
        raise InputError(
            "These candidates' likelihoods are of different observations, so they do not compare: "
            f"{'; '.join(f'{name} covers {kind}' for name, kind in kinds.items())}. "
            "Give them one kind of model and one motor time, or recover each by itself."
        )


def _with_sigma(given: Params) -> dict[str, Any]:
    """In the form that fits report."""
    if not isinstance(given, Mapping):
        raise InputError(f"Give parameters as a dict of names and values, not as {given!r:.80}.")
    own = dict(given)
    if "sigma_option" in own and "sigma" not in own:
        own["sigma"] = math.sqrt(2) * np.asarray(own.pop("sigma_option"), float)
    return own
