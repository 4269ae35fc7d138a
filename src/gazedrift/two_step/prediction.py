"""What a learner predicts for each trial, given the trials before it."""

import numpy as np
import pandas as pd
from scipy.special import expit

from gazedrift.models.prediction import lapse_probability
from gazedrift.models.protocol import Checked
from gazedrift.two_step.history import by_slot
from gazedrift.two_step.hybrid import Learner
from gazedrift.two_step.joint import HybridADDM, implied_beta
from gazedrift.two_step.steps import STAGES, Steps


def learner_predictions(model: Learner, steps: Steps, params: Checked) -> pd.DataFrame:
    values, columns = model.history(steps).course(params).values, {}
    betas, lapse = [by_slot(params)[f"beta{stage}"] for stage in STAGES], params.get("lapse", 0.0)
    if isinstance(model, HybridADDM):
        betas = [implied_beta(params)] * len(STAGES)
        likelihood = model.likelihood(steps)
        columns["lapse_probability"] = lapse_probability(likelihood, params, len(STAGES))
    for stage, beta, lead in zip(STAGES, betas, -np.diff(values)[..., 0].T, strict=True):
        for symbol, sign in ((1, 1), (2, -1)):
            chance = (1 - lapse) * expit(sign * beta * lead) + lapse / 2
            columns[f"p_choice{stage}_{symbol}"] = chance
    return pd.DataFrame(columns)
