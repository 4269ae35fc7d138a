"""An aDDM in the words of a methods section, and the rivals that a report sets beside it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from gazedrift.data.data import Data
from gazedrift.errors import listed
from gazedrift.models.account import Account
from gazedrift.models.rules import Rule

if TYPE_CHECKING:
    from gazedrift.models.addm import ADDM

_NEUTRAL = {"theta": 1.0, "bonus": 0.0, "phi": 1.0}
_SLOW = ("msprt", "race", "lca")
_ATTENTION = {
    "multiplicative": "Gaze multiplied the values of the options not being looked at by theta.",
    "additive": "Gaze added a bonus to the value of the option being looked at.",
    "both": "Gaze added a bonus to the value of the option being looked at, and multiplied the "
    "others' by theta.",
}
_STOPPING = {
    "best_vs_next": "led the next best by the bound",
    "best_vs_average": "led the mean of the others by the bound",
    "msprt": "reached a set posterior probability (the multihypothesis sequential test)",
    "race": "reached the bound, in an independent race",
    "lca": "reached the bound, among leaky competing accumulators without a floor",
}


def account(model: "ADDM", data: Data) -> Account:
    gaze = [*model.rules[1].parameters, *["phi"] * bool(model.attributes)]
    known = gaze and not model.rules[1].own
    plain = not model.variants and model.stopping == "best_vs_next"
    rest = "blanks" if model.blanks == "noise" else "non-decision times"
    return Account(
        name={"race": "race", "lca": "LCA", "msprt": "MSPRT"}.get(model.stopping, "aDDM"),
        title="a variant of " * (not plain) + "the attentional drift-diffusion model (Krajbich, "
        "Armel & Rangel 2010; Krajbich & Rangel 2011)",
        method=" ".join(_sentences(model)),
        simulated_gaze="Fixation durations were drawn by value and ordinal from Kaplan-Meier "
        "estimates that treat final fixations as censored, locations from estimated transition "
        f"tables, and {rest} from the data{{groups}}.",
        citations=[],
        gaze_parameters=gaze,
        no_bias={name: _NEUTRAL[name] for name in gaze if name in _NEUTRAL} if known else {},
        gaze_forms=_gaze_forms(model, data),
    )


def _gaze_forms(model: "ADDM", data: Data) -> dict[str, "ADDM"]:
    # A reference point would turn multiplicative gaze into both, and do nothing to additive.
    base = replace(model, value="given") if model.value == "referenced" else model
    forms = {name: replace(base, attention=name) for name in ("multiplicative", "additive")}
    if isinstance(model.attention, Rule):
        return forms | {repr(model.attention): model}
    quick = data.arrays.offered.sum(axis=1).max() == 2 and model.stopping not in _SLOW
    if quick or model.attention == "both":
        forms["both"] = replace(base, attention="both")
    return forms


def _sentences(model: "ADDM") -> list[str]:
    def call(rule: Rule) -> str:
        return f"our own function, {rule.name}({', '.join(rule.arguments)})"

    value, attention, lines = model.value, model.attention, []
    if model.attributes:
        lines.append(
            f"An option's value was a weighted sum of {listed(model.attributes)}, with a factor "
            "phi on the attributes not being looked at."
        )
    if isinstance(value, Rule):
        lines.append(f"Values came from {call(value)}.")
    elif value == "referenced":
        lines.append("Values were measured from a reference point.")
    own = isinstance(attention, Rule) and f"Gaze acted on values through {call(attention)}."
    lines.append(own or _ATTENTION[str(attention)])
    lines += ["An option had no drift until it was first looked at."] * model.once_seen
    lines += ["The evidence started to move after a delay."] * model.delay
    lines += ["Noise ran on while no option was looked at."] * (model.blanks == "noise")
    lines += ["The first option had a head start (bias)."] * model.bias
    lines.append(f"An option was chosen as soon as it {_STOPPING[model.stopping]}.")
    lines += ["The bound fell linearly with time."] * model.collapse
    return [
        *lines,
        "A trial's likelihood was the first-passage density of its choice and decision time "
        "given its fixations, mixed with lapses.",
    ]
