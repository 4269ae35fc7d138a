"""The rows and columns that a regression can use."""

from collections.abc import Mapping, Sequence

import numpy as np

from gazedrift.arrays import Floats, Integers
from gazedrift.errors import InputError


class Design:
    """An intercept and predictors, without rows that hold NaN or the later of collinear columns.

    `x` has the kept columns standardised: the same model, and much easier for an optimiser.
    `back` turns its coefficients into those of the terms `kept`, where 0 is the intercept.
    """

    def __init__(self, y: Floats, predictors: Mapping[str, Floats], person: Integers) -> None:
        for name, column in [*predictors.items(), ("person", person)]:
            if len(column) != len(y):
                raise InputError(f"{name} has {len(column)} rows, but the outcome has {len(y)}.")
        table = np.column_stack([y, *predictors.values()]).astype(float)
        known = np.isfinite(table).all(axis=1)
        self.names = list(predictors)
        self.y, x = table[known, 0], table[known, 1:]
        people, self.person = np.unique(np.asarray(person)[known], return_inverse=True)
        self.people = len(people)
        self.estimable = len(self.y) > x.shape[1] + 2 and np.ptp(self.y) > 0
        self.kept = [0]
        if not self.estimable:
            return
        mean = x.mean(axis=0)
        varies = np.ptp(x, axis=0) > 1e-12 * np.abs(x).max(axis=0)
        scale = np.where(varies, x.std(axis=0), np.inf)
        standard = np.column_stack([np.ones(len(x)), (x - mean) / scale])
        triangle = _triangle(standard)  # has the columns' ranks, in a few rows
        for term in range(1, standard.shape[1]):
            if np.linalg.matrix_rank(triangle[:, [*self.kept, term]], rtol=1e-8) > len(self.kept):
                self.kept.append(term)
        back = np.diag([1.0, *(1 / scale)])
        back[0, 1:] = -mean / scale
        self.x, self.back = standard[:, self.kept], back[np.ix_(self.kept, self.kept)]

    @property
    def grouped(self) -> bool:
        """Whether people can be told apart from rows, and from the intercept."""
        return 1 < self.people < len(self.y)

    @property
    def between(self) -> int:
        """How many terms, the intercept included, are constant within every person."""
        first = np.unique(self.person, return_index=True)[1]
        return int((self.x == self.x[first[self.person]]).all(axis=0).sum())

    def columns(self, names: Sequence[str]) -> list[int]:
        """Where `x` has the intercept, and those of these predictors that were kept."""
        return [i for i, term in enumerate(self.kept) if term == 0 or self.names[term - 1] in names]


def whitening(x: Floats) -> Floats:
    """The matrix that makes the columns of x uncorrelated, with a mean square of 1."""
    return np.linalg.inv(_triangle(x / np.sqrt(len(x))))


def _triangle(x: Floats) -> Floats:
    return np.asarray(np.linalg.qr(x, mode="r"))
