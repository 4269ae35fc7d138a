"""Settings that a fit takes from its study unless they are given, such as the time of lapses."""

from collections.abc import Mapping
from typing import Any, Protocol, Self, runtime_checkable

import jax

Settings = Mapping[str, Any]


class Default(float):
    """The value of such a setting where the user gave none."""


@runtime_checkable
class Adapting(Protocol):
    """A model with such settings, each of which is one of its attributes."""

    @property
    def defaults(self) -> Settings: ...

    def suggested_by(self, data: Any) -> Settings:
        """Their values for this study: the defaults, unless the data speak against them."""

    def with_settings(self, settings: Settings) -> Self: ...


def suited_to_study(model: Any, data: Any) -> Any:
    return _suited(model, model.suggested_by(data)) if isinstance(model, Adapting) else model


def suited_to_params(model: Any, params: object) -> Any:
    """The model, with the settings of the fit that these parameters come from, if any."""
    return _suited(model, params.settings) if isinstance(params, _FittedParams) else model


def with_settings_of(model: object, params: dict[str, Any]) -> dict[str, Any]:
    """So that `simulate(ADDM(), data, fit.params)` simulates the model that was fitted."""
    defaults = model.defaults if isinstance(model, Adapting) else {}
    settings = {name: getattr(model, name) for name in defaults}
    return params if settings == defaults else _FittedParams(params, settings)


def _suited(model: Any, settings: Settings) -> Any:
    unset = [name for name in settings if isinstance(getattr(model, name, None), Default)]
    return (
        model.with_settings({name: Default(settings[name]) for name in unset}) if unset else model
    )


@jax.tree_util.register_pytree_node_class
class _FittedParams(dict[str, Any]):
    def __init__(self, values: Mapping[str, Any], settings: Settings) -> None:
        super().__init__(values)
        self.settings = settings

    def __or__(self, changes: Any) -> Self:  # type: ignore[override]
        return type(self)({**self, **changes}, self.settings)

    def copy(self) -> Self:
        return self | {}

    def tree_flatten(self) -> tuple[Any, Any]:
        return (dict(self),), tuple(self.settings.items())

    @classmethod
    def tree_unflatten(cls, settings: Any, children: Any) -> Self:
        return cls(children[0], dict(settings))
