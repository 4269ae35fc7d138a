"""Which of several models of the same trials is better."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import stdtr

from gazedrift.arrays import Floats, Integers
from gazedrift.errors import InputError, counted, listed
from gazedrift.inference.bayes.posterior import Posterior
from gazedrift.inference.cautions import misread
from gazedrift.inference.clustering import Clusters
from gazedrift.inference.comparison import held_out
from gazedrift.inference.comparison.comparable import Result, counted_trials, named
from gazedrift.inference.comparison.likelihood_ratio import in_terms_of, likelihood_ratio
from gazedrift.inference.comparison.nesting import nesting
from gazedrift.inference.comparison.ranking import SAME, ranked
from gazedrift.inference.comparison.result import TEST_COLUMNS, ModelComparison
from gazedrift.inference.fit_groups import (
    information_criteria,
    parameter_counts,
    pools_people,
    rows_by_group,
    trial_logliks,
)
from gazedrift.inference.monte_carlo import ERROR
from gazedrift.inference.result import Fit
from gazedrift.inference.workers import Progress, run_pieces
from gazedrift.models.protocol import Remembering
from gazedrift.models.simulation import chosen_seed

Scores = dict[str, Floats]  # by model, one for each trial; higher is better


def compare(
    *results: Result | Mapping[str, Result] | Sequence[Result],
    cv: Literal["trials", "people"] | None = None,
    folds: int | None = None,
    seed: int | None = None,
    thin: int = 1,
    client: Any = None,
    progress: Progress | None = None,
) -> ModelComparison:
    """Compare fits by AIC, BIC, tests and cross-validation, or posteriors by PSIS-LOO.

    Args:
        results: Fits of the same trials, or posteriors: one by one, in a list, or in a dict
            by name.
        cv: Fit again without some "trials" of each person, or without some "people", and
            predict those.
        folds: Into how many parts the trials or people are split. By default 5.
        seed: Makes the split repeatable. The one used is kept as the result's `seed`.
        thin: PSIS-LOO uses every so-manyth draw. Each costs one evaluation of the likelihood.
        client: A Dask client to fit the folds on, in place of this machine's threads.
        progress: Called with the number of pieces done, and of all pieces.
    """
    models = named(results)
    first = next(iter(models.values()))
    if cv is None and folds is not None:
        raise InputError('folds needs cv="trials" or cv="people".')
    if cv is not None and isinstance(first, Posterior):
        raise InputError("Posteriors are compared by PSIS-LOO. Leave out cv, or compare fits.")
    study = _Study(first)
    notes = [
        f"{name!r} did not converge, so do not rely on this comparison. See its verdict."
        for name, result in models.items()
        if not result.converged
    ]
    notes[:0] = dict.fromkeys(
        x for each in models.values() for x in misread(each.verdict.splitlines())
    )
    if isinstance(first, Posterior):
        table, scores = _by_loo(models, study, thin, client, progress, notes)
        criterion, seed, tests = "elpd_loo", None, study.paired(scores, "PSIS-LOO")
    else:
        seed = chosen_seed(seed) if cv else None
        fold = held_out.assign_folds(list(models.values()), cv, folds, seed or 0) if cv else None
        table, scores, tests = _in_sample(models, study, notes)
        criterion = "aic"
        if fold is not None:
            criterion, scores = "held_out", _by_folds(models, fold, client, progress, notes)
            table["held_out"] = [each.sum() for each in scores.values()]
            table["held_out_se"] = [study.error(each)[0] for each in scores.values()]
            tests = [*study.paired(scores, "held out"), *tests]
            notes.append(f"Cross-validation by {cv}, in {fold.max() + 1} folds with seed {seed}.")
            if cv == "people" and not all(map(pools_people, models.values())):
                notes.append("A fit by subject predicts a new person by the others' median.")

    people = pd.DataFrame(scores)[study.counted].groupby(study.person).sum(min_count=1)
    people.index = pd.Index(study.people, name="subject")
    personal = [isinstance(x, Posterior) or "subject" in x.by for x in models.values()]
    if any(personal) and len(people) > 1 and people.notna().all(axis=None):
        best = people.ge(people.max(axis=1) - SAME, axis=0)  # a tie counts for each
        table["best_for"] = best.sum().to_numpy()
    tested = pd.DataFrame(tests, columns=TEST_COLUMNS)
    return ModelComparison(
        table=ranked(table, criterion, tested),
        tests=tested,
        people=people.reset_index(allow_duplicates=True),
        criterion=criterion,
        seed=seed,
        notes=(f"{first.data}.", *notes),
    )


class _Study:
    """Whose each counted trial is, and so how uncertain a sum over the trials is."""

    def __init__(self, result: Result) -> None:
        self.counted = counted_trials(result)
        self.person, self.people = pd.factorize(result.data.trials["subject"][self.counted])

    def error(self, by_trial: Floats) -> tuple[float, float]:
        """The standard error of the sum, and its degrees of freedom."""
        if np.isinf(by_trial[self.counted]).any():
            return np.nan, np.nan
        centred = by_trial[self.counted] - by_trial[self.counted].mean()
        if len(self.people) == 1:
            return float(np.linalg.norm(centred)), np.inf
        clusters = Clusters(self.person, [np.ones((len(centred), 1))])
        variance, df = clusters.spread(centred[:, None]), clusters.degrees_of_freedom(np.ones(1))
        return float(np.sqrt(variance[0, 0])), df

    def t_test(self, scores: Scores, pair: Sequence[str], test: str) -> dict[str, Any]:
        better, worse = sorted(pair, key=lambda name: -scores[name].sum())
        with np.errstate(invalid="ignore"):  # both may hold a trial impossible
            gains = scores[better] - scores[worse]
            gain, (se, df) = gains.sum(), self.error(gains)
        t = 0.0 if se <= 1e-9 else gain / se
        return {
            "model": better, "against": worse, "test": test, "difference": gain, "se": se,
            "statistic": t, "df": df, "p": 2 * stdtr(df, -t), "note": "",
        }  # fmt: skip

    def paired(self, scores: Scores, test: str) -> list[dict[str, Any]]:
        return [self.t_test(scores, pair, test) for pair in combinations(scores, 2)]


def _in_sample(
    fits: dict[str, Fit], study: _Study, notes: list[str]
) -> tuple[pd.DataFrame, Scores, list[dict[str, Any]]]:
    rows, logliks, scores = [], {}, {}
    for name, fit in fits.items():
        size, logliks[name] = parameter_counts(fit), trial_logliks(fit)
        unknown = np.nan if fit.priors else 0  # both criteria need the maximum
        scores[name] = logliks[name] + unknown
        for own, penalty in zip(rows_by_group(fit), size, strict=True):
            scores[name][own] -= penalty / len(own)
        criteria = [value + unknown for value in information_criteria(fit, size).values()]
        rows.append((name, fit.loglik, int(size.sum()), *criteria))
        if fit.priors:
            notes.append(f"{name!r} has priors, so it has no AIC, BIC or likelihood-ratio test.")
    table = pd.DataFrame(rows, columns=["model", "loglik", "parameters", "aic", "bic"])
    if any(ERROR in fit.groups for fit in fits.values()):
        table[ERROR] = [np.linalg.norm(fit.groups.get(ERROR, [0.0])) for fit in fits.values()]
        notes += [
            f"The log-likelihood of {name!r} has a Monte-Carlo error of {error:.2g}."
            for name, error in zip(fits, table[ERROR], strict=True)
            if error
        ]
    sizes = dict(zip(fits, table["parameters"], strict=True))
    if any(map(pools_people, fits.values())):
        notes.append("AIC and BIC take a pooled fit's trials as independent. Go by the tests.")

    tests = []
    for pair in combinations([name for name, fit in fits.items() if not fit.priors], 2):
        small, large = sorted(pair, key=sizes.__getitem__)
        how = nesting(fits[small], fits[large])
        extra = sizes[large] - sizes[small]
        if how is None or not extra:
            row = study.t_test(scores, pair, "Vuong")
            if how is not None:
                row |= {"statistic": 0.0, "p": 1.0, "note": _same(fits[small], fits[large])}
        else:
            gains = logliks[large] - logliks[small]
            if ERROR in fits[large].groups:
                gains = logliks[large] - in_terms_of(fits[large], fits[small])
            gain = float(gains[study.counted].sum())
            row = {"model": large, "against": small, "difference": gain}
            row["se"] = study.error(gains)[0]
            row |= likelihood_ratio(gain, fits[large], how, extra)
            row["note"] = " ".join(
                [*_tested_together(fits[small], fits[large]), row["note"]]
            ).strip()
        tests.append(row)
    return table, scores, tests


def _same(one: Fit, other: Fit) -> str:
    if set(one.given_formulas or ()) == set(other.given_formulas or ()):
        return "They are the same model."
    return (
        "They are the same model, since parameters share their formulas' terms. Its contrasts say "
        "which parameter differs. To hold one equal, write a formula such as 'd ~ 1'."
    )


def _tested_together(small: Fit, large: Fit) -> list[str]:
    """A fit's formulas can reach more parameters than its user wrote them for."""
    added = set(large.formulas) - set(large.given_formulas or large.formulas) - set(small.formulas)
    if not added:
        return []
    return [
        f"This tests {listed(sorted(added))} as well. For one parameter alone, see the larger "
        "fit's contrasts."
    ]


def _by_folds(
    fits: dict[str, Fit], fold: Integers, client: Any, progress: Progress | None, notes: list[str]
) -> Scores:
    found = held_out.cross_validate(list(fits.values()), fold, client, progress)
    for name, (logliks, failures) in zip(fits, found, strict=True):
        if impossible := int(np.isneginf(logliks).sum()):
            notes.append(
                f"{name!r} holds {counted(impossible, 'held-out trial')} impossible, since lapse "
                "came out as 0. Fix lapse above 0, or give it a prior, to compare it."
            )
        if failures:
            notes.append(f"A search for {name!r} stopped short in {counted(failures, 'fold')}.")
    return {name: logliks for name, (logliks, _) in zip(fits, found, strict=True)}


def _by_loo(
    posteriors: dict[str, Posterior],
    study: _Study,
    thin: int,
    client: Any,
    progress: Progress | None,
    notes: list[str],
) -> tuple[pd.DataFrame, Scores]:
    for posterior in posteriors.values():
        held_out.require_thinning(posterior, thin)
    work = partial(held_out.leave_one_out, thin=thin)
    found = run_pieces(work, list(posteriors.values()), client, progress)
    rows = []
    for name, (elpd, parameters, k, safe) in zip(posteriors, found, strict=True):
        risky = int((~(k <= safe)).sum())
        rows.append((name, elpd.sum(), study.error(elpd)[0], parameters.sum(), k.max(), risky))
        if risky:
            notes.append(
                f"For {name!r}, Pareto k is above {safe:.2f} in {counted(risky, 'trial')}, so "
                "elpd_loo may be too high. Take more draws, or cross-validate fits."
            )
    notes.append("PSIS-LOO asks how well a further trial of the same people is predicted.")
    if isinstance(next(iter(posteriors.values())).hierarchy.likelihood, Remembering):
        notes.append(
            "A trial that is left out no longer informs the parameters, but still teaches."
        )
    columns = ["model", "elpd_loo", "se", "p_loo", "largest_k", "high_k"]
    scores = {name: each.elpd for name, each in zip(posteriors, found, strict=True)}
    return pd.DataFrame(rows, columns=columns), scores
