"""Errors clustered by person, with Bell and McCaffrey's corrections for few or unequal people.

A fit leans towards the people who weigh most in an estimate, which shrinks their residuals. How
much each weighs is taken from the design. For G equal people and no formula, the variance is
multiplied by G / (G - 1) and has G - 1 degrees of freedom. The value of a group of 4 has 3.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from gazedrift.arrays import Floats, Integers


class Clusters:
    def __init__(self, person: Integers, designs: Sequence[Floats]) -> None:
        """`person` counts from 0. Each design is one parameter's, as [trial, coefficient]."""
        self._order = np.argsort(person, kind="stable")
        self._first = np.flatnonzero(np.diff(person[self._order], prepend=-1))
        roots, leverages = [], []
        for x in designs:
            roots.append(np.linalg.cholesky(x.T @ x + 1e-12 * np.eye(x.shape[1])))
            white = np.linalg.solve(roots[-1], x[self._order].T).T
            leverages.append([own.T @ own for own in np.split(white, self._first[1:])])
        self._root = block_diag(*roots)
        self._leverage = np.array([block_diag(*own) for own in zip(*leverages, strict=True)])
        shares, axes = np.linalg.eigh(self._leverage)
        alone = shares > 1 - 1e-9
        self._stretch = (axes / np.sqrt(np.where(alone, np.inf, 1 - shares))[:, None]) @ axes.mT
        self._alone = ((axes * alone[:, None]) @ axes.mT).sum(axis=0)

    def spread(self, scores: Floats) -> Floats:
        """The variance of the summed scores, which are centred, judged from people's own sums."""
        sums = np.add.reduceat(scores[self._order], self._first)
        sums = np.matvec(self._stretch, np.linalg.solve(self._root, sums.T).T) @ self._root.T
        return sums.T @ sums

    def degrees_of_freedom(self, weights: Floats) -> float:
        """Satterthwaite's, for this sum of coefficients. NaN if part of it rests on one person."""
        white = np.linalg.solve(self._root, weights)
        if not white @ self._alone @ white < 1e-9 * white @ white:
            return np.nan
        own = self._stretch @ white
        pulls = np.matvec(self._leverage, own)
        diagonal, between = np.vecdot(own, pulls), np.vecdot(pulls, pulls)
        squares = diagonal @ diagonal - 2 * diagonal @ between + ((pulls.T @ pulls) ** 2).sum()
        return float((diagonal.sum() - between.sum()) ** 2 / squares)
