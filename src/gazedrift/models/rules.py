"""Rules for what an option is worth, and for what gaze does to that.

A rule is a `jax.numpy` function whose arguments are found by name. All are arrays that broadcast
to [trial, region looked at, option], and so is the result.
"""

import hashlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gazedrift.errors import InputError, listed

GIVEN = ("value", "looked")
SHARED = ("theta", "bonus", "reference")  # parameters whose searches the model already knows
_MOST_OPTIONS = 64
_TAKEN = (
    *GIVEN, "d", "sigma", "sigma_option", "lapse", "bias", "delay", "collapse", "softness",
    "baseline", "leak", "inhibition", "phi",
)  # fmt: skip


class Free(NamedTuple):
    """A parameter of a user's rule."""

    name: str
    start: float
    low: float
    high: float


@dataclass(frozen=True, repr=False)
class Rule:
    """Made by `rule`."""

    function: Callable[..., Any]
    arguments: tuple[str, ...]
    own: tuple[Free, ...] = ()
    # Compilations are kept by model, and the same function may draw on globals that have changed.
    digest: str = ""

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "function")

    @property
    def parameters(self) -> list[str]:
        own = [free.name for free in self.own]
        return [name for name in self.arguments if name in (*SHARED, *own)]

    @property
    def columns(self) -> list[str]:
        return [name for name in self.arguments if name not in (*GIVEN, *self.parameters)]

    @property
    def constants(self) -> list[str]:
        """The arguments that keep their defaults."""
        given = inspect.signature(self.function).parameters.values()
        return [x.name for x in given if x.default is not x.empty and x.name not in self.arguments]

    def __call__(self, known: Mapping[str, Any]) -> Any:
        return self.function(**{name: known[name] for name in self.arguments})

    def __repr__(self) -> str:
        return f"rule({self.name})"


def rule(function: Callable[..., Any], /, **parameters: Sequence[float]) -> Rule:
    """Make a `value` or an `attention` for `ADDM` from a function written with `jax.numpy`.

    The function's arguments are found by name: `value`; `looked`, which is true for the option
    being looked at; its parameters; and columns of `data.trials`, such as `amount` for
    `amount_left` and `amount_right`. `theta`, `bonus` and `reference` need not be declared.

    Args:
        function: Returns each option's value.
        **parameters: For each, its starting value, lower limit and upper limit.
    """
    if not callable(function):
        raise InputError(f"A rule needs a function, not {function!r:.60}.")
    signature = inspect.signature(function).parameters.values()
    if any(each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY) for each in signature):
        raise InputError("A rule's arguments are found by name, so each must have one.")
    arguments = [
        each.name
        for each in signature
        if each.default is each.empty or each.name in (*parameters, *GIVEN, *SHARED)
    ]
    own = []
    for name, numbers in parameters.items():
        if name in _TAKEN or name.startswith("weight_"):
            raise InputError(f"The model has its own {name}. Give your parameter another name.")
        if name not in arguments:
            raise InputError(f"The function has no argument {name}. It has {listed(arguments)}.")
        try:
            free = Free(name, *map(float, numbers))
        except (TypeError, ValueError):
            free = Free(name, math.nan, 0, 0)
        if not -math.inf < free.low < free.start < free.high < math.inf:
            raise InputError(
                f"Give {name} as (start, low, high), with the start between the other two, "
                f"not as {numbers!r:.60}."
            )
        own.append(free)
    made = Rule(function, tuple(arguments), tuple(own))
    with suppress(InputError):  # a fault in the function is named when it meets the data
        made = replace(made, digest=computation(made))
    return made


def computation(of: Rule) -> str:
    """A hash of what it computes, with any constants and helpers that it draws on."""
    with jax.enable_x64(True):
        for options in range(2, _MOST_OPTIONS):  # it may be written for one number of them
            known = {name: jnp.ones((2, 1, options)) for name in of.arguments}
            known |= {name: jnp.ones((2, 1, 1)) for name in of.parameters}
            known["looked"] = jnp.eye(options, dtype=bool)
            with suppress(TypeError, IndexError):
                return _traced(of, known)
    raise InputError(f"A checkpoint cannot tell whether {of} has changed. Use no checkpoint.")


def _traced(of: Rule, known: dict[str, Any]) -> str:
    try:  # through a new function, or JAX would answer from its cache
        text = jax.jit(lambda arrays: of(arrays)).lower(known).as_text()
    except InputError:
        raise
    except jax.errors.JAXTypeError as error:  # no number of options will mend that
        raise InputError(f"Write {of} with jax.numpy.") from error
    except ValueError as error:  # JAX has both kinds for shapes that do not fit
        raise TypeError from error
    return hashlib.sha256(text.encode()).hexdigest()


def multiplicative(value: Any, looked: Any, theta: Any) -> Any:
    return jnp.where(looked, 1.0, theta) * value


def additive(value: Any, looked: Any, bonus: Any) -> Any:
    return value + bonus * looked


def both(value: Any, looked: Any, theta: Any, bonus: Any) -> Any:
    return additive(multiplicative(value, looked, theta), looked, bonus)


def given(value: Any) -> Any:
    return value


def referenced(value: Any, reference: Any) -> Any:
    return value - reference


def _by_name(*functions: Callable[..., Any]) -> dict[str, Rule]:
    return {x.__name__: Rule(x, tuple(inspect.signature(x).parameters)) for x in functions}


ATTENTION = _by_name(multiplicative, additive, both)
VALUE = _by_name(given, referenced)


def weights_of(attributes: Sequence[str]) -> list[str]:
    """The first attribute's weight is 1, since d already scales them all."""
    return [f"weight_{name}" for name in attributes[1:]]


def weighted_sum(attributes: Sequence[str], known: Mapping[str, Any], options: int) -> Any:
    """Each option's attributes added up, with phi on those that are not being looked at."""
    looked_at = np.repeat(np.arange(len(attributes)), options)[:, None]
    weights = [1.0, *(known[name] for name in weights_of(attributes))]
    return sum(
        weight * known[name] * jnp.where(looked_at == number, 1.0, known["phi"])
        for number, (name, weight) in enumerate(zip(attributes, weights, strict=True))
    )
