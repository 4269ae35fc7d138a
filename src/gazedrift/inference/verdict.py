"""Says in plain words whether an estimate can be trusted, and what to do next."""

from collections import Counter

from gazedrift.errors import counted, listed
from gazedrift.inference.estimation import AT_LOW, ESTIMATED, UNDETERMINED, Estimate
from gazedrift.models.protocol import Search

POOLED = "This fit pools people, who usually differ. Next, fit by subject."
_FEW_PEOPLE = 8
_CLEAR = "No parameter is at a limit or undetermined."
_HARMLESS = "That needs no action."
_SHORT = (
    "The search stopped short of a peak, so do not rely on these estimates. "
    "Fit more trials together, or fix a parameter."
)


def of_one(estimate: Estimate) -> list[str]:
    found = [
        _finding([search], state)
        for search, state in _notable(estimate)
        if state != UNDETERMINED or search.if_undetermined
    ]
    found = list(dict.fromkeys(found))
    vague = [x for x, state in _notable(estimate) if state == UNDETERMINED]
    if vague := [search for search in vague if not search.if_undetermined]:
        found.append(_finding(vague, UNDETERMINED))
    lines = ["Converged."] if estimate.converged else ["Did not converge.", _SHORT]
    lines += found or [_CLEAR] * estimate.converged
    if (estimate.degrees_of_freedom < _FEW_PEOPLE - 1.001).any():
        lines.append("Few people give most of the trials for an estimate, so its error is rough.")
    if estimate.people > 1:
        lines.append(POOLED)
    return lines


def of_groups(names: list[str], estimates: list[Estimate]) -> list[str]:
    """Each finding once, with the groups that it concerns. Harmless ones are only counted."""
    concerned: dict[str, list[str]] = {}
    harmless: Counter[str] = Counter()
    for name, estimate in zip(names, estimates, strict=True):
        if not estimate.converged:
            concerned.setdefault(_SHORT, []).append(name)
        for search, state in _notable(estimate):
            if state == UNDETERMINED or _advice(search, state):
                concerned.setdefault(_finding([search], state), []).append(name)
            else:
                harmless[search.name] += 1
    converged = sum(estimate.converged for estimate in estimates)
    lines = [f"Converged in {converged} of {counted(len(estimates), 'fit')}."]
    lines += [
        f"For {listed(dict.fromkeys(groups))}: {finding}" for finding, groups in concerned.items()
    ]
    if harmless:
        counts = listed(f"{name} in {counted(count, 'fit')}" for name, count in harmless.items())
        lines.append(f"At a limit, and so with a one-sided interval: {counts}. {_HARMLESS}")
    return lines if concerned or harmless else [*lines, _CLEAR]


def _notable(estimate: Estimate) -> list[tuple[Search, str]]:
    states = zip(estimate.searches, estimate.status, strict=True)
    return [(search, state) for search, state in states if state != ESTIMATED]


def _advice(search: Search, state: str) -> str:
    return search.at_low if state == AT_LOW else search.at_high


def _finding(searches: list[Search], state: str) -> str:
    last = searches[-1]
    if state == UNDETERMINED:
        parameter, has_formula, _ = last.name.partition("[")
        remedy = f"write '{parameter} ~ 1'" if has_formula else f"fix {parameter}"
        return last.if_undetermined or (
            f"These trials cannot determine {listed(search.name for search in searches)}. That "
            f"takes enough trials, {last.needs}. Add such trials, or {remedy}."
        )
    advice = _advice(last, state) or _HARMLESS
    return (
        f"{last.name} is at its {state.removeprefix('at ')}, so its interval is one-sided. {advice}"
    )
