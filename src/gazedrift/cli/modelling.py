"""The options that describe a model."""

import runpy
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter

import gazedrift as gd
from gazedrift.cli.options import Reading, Repeatable, Switch, TwoStepReading
from gazedrift.errors import InputError, listed

_OF_GLAM = ("time", "once_seen", "motor")
_OF_JOINT = ("stopping", "motor", "resolution")


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class Variants:
    family: Annotated[Literal["addm", "glam"], Parameter(name="--model")] = "addm"
    """The aDDM, or GLAM, which needs only gaze shares and takes --time, --once-seen and --motor."""
    attention: str = "multiplicative"
    """What gaze does: multiplicative, additive, both, or your own rule, as in `rules.py:name`."""
    value: str = "given"
    """What an option is worth: given, referenced, or your own rule, as in `rules.py:utility`."""
    attributes: Repeatable = None
    """Attributes that have their own regions, as in `--attributes taste,health`."""
    once_seen: Switch = False
    """An option counts only once it has been looked at."""
    collapse: Switch = False
    """Let the bound fall with time."""
    delay: Switch = False
    """Let the evidence start to move only after a delay."""
    blanks: Literal["paused", "noise"] = "paused"
    """Whether time on no option is left out of the trial, or adds noise."""
    bias: Switch = False
    """Also estimate a head start for the first of two options."""
    resolution: float = 1
    """Make a lattice, or an estimated likelihood, this many times finer."""
    time: Literal["gaze", "rt"] = "gaze"
    """Whether GLAM's race lasts for the sum of the fixations, or for the whole response time."""

    def refuse(self, who: str, allowed: tuple[str, ...] = (), advice: str = "") -> None:
        """Name any option that was given and is not among those allowed."""
        given = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        flags = [
            "--" + name.replace("_", "-").replace("family", "model glam")
            for name in given
            if name not in allowed
        ]
        if flags:
            raise InputError(f"{who} takes no {listed(flags, 'or')}. {advice}".strip())


@Parameter(name="*", group="Model")
@dataclass(frozen=True, kw_only=True)
class Modelling(Variants):
    stopping: Literal["best_vs_next", "best_vs_average", "msprt", "race", "lca"] = "best_vs_next"
    """What the evidence must reach to end the trial."""
    motor: float = 0
    """How many ms at the end of each trial's gaze came after the decision."""

    def model(self) -> Any:
        if self.family == "glam":
            self.refuse("GLAM", ("family", *_OF_GLAM), "Leave that out, or fit the aDDM.")
            return gd.GLAM(**{name: getattr(self, name) for name in _OF_GLAM})
        settings = {key: x for key, x in vars(self).items() if key not in ("family", "time")}
        self.refuse("The aDDM", tuple(settings), "That is for --model glam.")
        names = [name.strip() for each in self.attributes or [] for name in each.split(",")]
        settings["attributes"] = tuple(names)
        for role in ("value", "attention"):
            if ":" in settings[role] or settings[role].endswith(".py"):
                settings[role] = _as_rule(from_file(settings[role]))
        return gd.ADDM(**settings)

    def model_and_data(
        self,
        files: list[Path],
        reading: Reading,
        layout: TwoStepReading,
        two_step: bool,
        joint: bool,
    ) -> tuple[Any, Any]:
        if not (two_step or joint):
            layout.refuse()
            return self.model(), reading.read(files)
        if joint:
            self.refuse("The joint model", _OF_JOINT)
        else:
            self.refuse("The learner", advice="With --joint, it takes --motor.")
        model = gd.two_step.HybridADDM(addm=self.model()) if joint else gd.two_step.Hybrid()
        return model, reading.read_two_step(files, layout)

    def load(self, path: Path) -> Any:
        """A saved result, whose model leaves only its own rules to be given."""
        own = [role for role in ("value", "attention") if ":" in getattr(self, role)]
        self.refuse(f"{path} has its own data, model and estimates, and", tuple(own))
        result = gd.load(path, rules=[from_file(getattr(self, role)) for role in own])
        for role in own:
            if isinstance(getattr(getattr(result, "model", None), role, ""), str):
                raise InputError(f"{path} was not fitted with your own rule as --{role}.")
        return result


def described(text: str) -> Any:
    """The model of a description such as "attention=additive collapse": options less dashes."""

    def settings(modelling: Modelling = Modelling()) -> Any:
        return modelling.model()

    options = [
        f"--model={word}" if word in ("addm", "glam") else f"--{word}" for word in text.split()
    ]
    parser = App(default_command=settings, result_action="return_value", help_flags=[])
    try:
        return parser(options, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise InputError(f"{text!r} describes no model. {error}") from None


def from_file(text: str) -> Any:
    """The function or rule that FILE:NAME names."""
    file, _, name = text.rpartition(":")
    if not file or not name.isidentifier():
        raise InputError(f"Give your rule as FILE:NAME, such as rules.py:utility, not {text!r}.")
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"There is no file {file} to take the rule {name} from.")
    found = _run(path.resolve(), path.read_bytes())
    if not callable(found.get(name)):
        known = [key for key, x in found.items() if callable(x) and not key.startswith("_")]
        raise InputError(f"{file} has no rule {name}. It has {listed(known) or 'none'}.")
    return found[name]


@cache
def _run(path: Path, _contents: bytes) -> dict[str, Any]:
    """Once, however many of its rules are named."""
    try:
        return runpy.run_path(str(path))
    except Exception as error:  # the user's own code may raise anything
        raise InputError(f"{path} failed with {type(error).__name__}: {error}") from error


def _as_rule(found: Any) -> Any:
    from gazedrift.models.rules import Rule

    return found if isinstance(found, Rule) else gd.rule(found)
