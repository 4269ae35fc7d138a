"""Regions of the screen, as a mapping draws them."""

import itertools
import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gazedrift.arrays import Booleans, Floats
from gazedrift.errors import InputError

EXAMPLE = "{ x = [100, 500], y = [200, 600] } or { center = [300, 400], radius = 200 }"


class Shape(NamedTuple):
    """A rectangle, or with a radius the circle around a rectangle of no size."""

    x: tuple[float, float]
    y: tuple[float, float]
    radius: float = 0

    def contains(self, x: Floats, y: Floats) -> Booleans:
        """The far edges are outside, so that regions may touch."""
        if self.radius:
            return np.hypot(x - self.x[0], y - self.y[0]) < self.radius
        return (self.x[0] <= x) & (x < self.x[1]) & (self.y[0] <= y) & (y < self.y[1])

    def overlaps(self, other: "Shape") -> bool:
        apart = [max(a[0] - b[1], b[0] - a[1]) for a, b in ((self.x, other.x), (self.y, other.y))]
        if reach := self.radius + other.radius:
            return math.hypot(*(max(gap, 0) for gap in apart)) < reach * (1 - 1e-12)
        return max(apart) < 0

    @property
    def extent(self) -> float:
        return max(map(abs, (*self.x, *self.y))) + self.radius


def checked_regions(value: Any) -> dict[str, Shape]:
    if not isinstance(value, Mapping) or not value:
        raise InputError(f"regions takes a shape for each option, as in left = {EXAMPLE}.")
    shapes = {str(name).strip(): _shape(name, given) for name, given in value.items()}
    for one, other in itertools.combinations(shapes, 2):
        if shapes[one].overlaps(shapes[other]):
            raise InputError(
                f"The regions {one!r} and {other!r} overlap, so a look could be at either. "
                "Make them smaller. They may touch."
            )
    return shapes


def number_pair(value: Any) -> tuple[float, float] | None:
    match value.tolist() if isinstance(value, np.ndarray) else value:
        case [Real() as one, Real() as other] if math.isfinite(one) and math.isfinite(other):
            return float(one), float(other)
    return None


def _shape(name: object, given: Any) -> Shape:
    if isinstance(given, Mapping) and len(given) == 2:
        x, y, center = (number_pair(given.get(key)) for key in ("x", "y", "center"))
        if x and y and x[0] != x[1] and y[0] != y[1]:
            return Shape((min(x), max(x)), (min(y), max(y)))
        radius = given.get("radius")
        if center and isinstance(radius, Real) and 0 < float(radius) < math.inf:
            return Shape((center[0], center[0]), (center[1], center[1]), float(radius))
    advice = "" if isinstance(given, Mapping) else " In TOML, other keys go above [regions]."
    raise InputError(f"The region {name!r} must be like {EXAMPLE}, not {given!r}.{advice}")
