"""Says in plain words whether an estimate can be trusted, and what to do next."""

from gazedrift.errors import counted, listed
from gazedrift.inference.estimation import AT_HIGH, AT_LOW, UNDETERMINED, Estimate

POOLED = "This fit pools people, who usually differ. Next, fit by subject."
_FEW_PEOPLE = 8


def findings(estimate: Estimate) -> list[str]:
    """What stands between this estimate and a paper. Empty if nothing does."""
    found = []
    if not estimate.converged:
        found.append(
            "The search stopped short of a peak, so do not rely on these estimates. "
            "Fit more trials together, or fix a parameter."
        )
    states = list(zip(estimate.searches, estimate.status, strict=True))
    for search, state in states:
        if state in (AT_LOW, AT_HIGH):
            advice = search.at_low if state == AT_LOW else search.at_high
            limit = state.removeprefix("at ")
            found.append(
                f"{search.name} is at its {limit}, so its interval is one-sided. "
                + (advice or "That needs no action.")
            )
    if vague := [search for search, state in states if state == UNDETERMINED]:
        found.append(
            f"These trials cannot determine {listed(search.name for search in vague)}. That takes "
            f"enough trials, {vague[-1].needs}. Add trials, or fix {vague[-1].name}."
        )
    return found


def of_one(estimate: Estimate) -> list[str]:
    found = findings(estimate)
    lines = ["Converged." if estimate.converged else "Did not converge.", *found]
    if not found:
        lines.append("No parameter is at a limit or undetermined.")
    if estimate.degrees_of_freedom < _FEW_PEOPLE - 1:
        lines.append("Few people give most of the trials, so the standard errors are rough.")
    if estimate.people > 1:
        lines.append(POOLED)
    return lines


def of_groups(names: list[str], estimates: list[Estimate]) -> list[str]:
    """Each finding once, with the groups that it concerns."""
    concerned: dict[str, list[str]] = {}
    for name, estimate in zip(names, estimates, strict=True):
        for finding in findings(estimate):
            concerned.setdefault(finding, []).append(name)
    converged = sum(estimate.converged for estimate in estimates)
    lines = [f"Converged in {converged} of {counted(len(estimates), 'fit')}."]
    lines += [f"For {listed(groups)}: {finding}" for finding, groups in concerned.items()]
    return lines if concerned else [*lines, "No parameter is at a limit or undetermined."]
