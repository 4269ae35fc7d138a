"""Every person's own penalised logit, all found at once by Newton's method."""

from typing import NamedTuple

import numpy as np

from gazedrift.arrays import Floats, Integers, boundaries, owners

# Too slight to move an estimate that exists, it stops one that does not at about 20 logits.
_SLIGHT_PENALTY = 1e-10


class Rows:
    """Distinct rows with their counts, in blocks of one person each, for batched matrix products.

    `x` is (block, column, row). Most people fill one block, which is padded with counts of 0.
    Someone with far more rows than the rest fills several, so that padding stays in proportion.
    """

    def __init__(self, y: Floats, x: Floats, person: Integers) -> None:
        order = np.lexsort((*x.T, person))
        y, x, person = y[order], x[order], person[order]
        differs = (x[1:] != x[:-1]).any(axis=1) | (person[1:] != person[:-1])
        distinct = np.flatnonzero(np.r_[True, differs])
        person = person[distinct]
        sizes = np.bincount(person)
        width = min(sizes.max(), int(1.5 * sizes.mean()))
        first = boundaries(-(-sizes // width))
        self.people, self.owner, self._first = len(sizes), owners(first), first[:-1]
        place = first[person] * width + np.arange(len(person)) - boundaries(sizes)[person]

        def padded(values: Floats) -> Floats:
            flat = np.zeros((first[-1] * width, *values.shape[1:]))
            flat[place] = values
            return flat.reshape(first[-1], width, *values.shape[1:])

        self.x = padded(x[distinct]).mT.copy()
        self.ones = padded(np.add.reduceat(y, distinct))
        self.count = padded(np.add.reduceat(np.ones(len(y)), distinct))

    def total(self, blocks: Floats) -> Floats:
        """Sum the blocks of each person."""
        return blocks if len(blocks) == self.people else np.add.reduceat(blocks, self._first)

    def spread(self, x: Floats, own: Floats) -> Floats:
        """The columns times each person's coefficients: one number per row."""
        return (own[self.owner, None] @ x)[:, 0]

    def gather(self, x: Floats, weight: Floats) -> Floats:
        """Each person's weighted sum of each column."""
        return self.total((x @ weight[..., None])[..., 0])


class Modes(NamedTuple):
    coefficients: Floats  # per person
    loglik: Floats  # per person, less the penalty
    information: Floats  # per person, with the penalty
    chance: Floats  # per row
    residual: Floats  # per row
    weight: Floats  # per row


def modes(rows: Rows, x: Floats, offset: Floats | float, penalty: float, start: Floats) -> Modes:
    """Maximise each person's log-likelihood less penalty / 2 times their squared coefficients."""
    ridge = penalty * np.eye(x.shape[1])

    def at(own: Floats) -> Modes:
        index = offset + rows.spread(x, own)
        odds = np.exp(-np.abs(index))  # of the less likely outcome, so that nothing overflows
        likely = 1 / (1 + odds)
        chance = np.where(index > 0, likely, odds * likely)
        weight = rows.count * odds * likely**2
        loglik = rows.ones * index - rows.count * (np.maximum(index, 0) + np.log1p(odds))
        value = rows.total(loglik.sum(axis=1)) - penalty / 2 * (own**2).sum(axis=1)
        information = rows.total(x * weight[:, None] @ x.mT) + ridge
        return Modes(own, value, information, chance, rows.ones - rows.count * chance, weight)

    now = at(start)
    for _ in range(60):
        gradient = rows.gather(x, now.residual) - penalty * now.coefficients
        step = np.linalg.solve(now.information, gradient[..., None])[..., 0]
        for _ in range(30):
            new = at(now.coefficients + step)
            worse = new.loglik < now.loglik - 1e-10 * (1 - now.loglik)
            if not worse.any():
                break
            step[worse] /= 2
        now = new
        if np.abs(step).max() < 1e-5:  # the error that is left is about the square of this
            break
    return now


def plain_logits(rows: Rows) -> Modes:
    """Each person's maximum-likelihood fit. The columns should have a scale of about 1."""
    return modes(rows, rows.x, 0.0, _SLIGHT_PENALTY, np.zeros((rows.people, rows.x.shape[1])))


def separated(fits: Modes) -> bool:
    """Whether for everyone, a combination of columns predicts some rows perfectly and harms none.

    Only the penalty then holds the estimate back, and leaves almost no information about it.
    """
    return bool((np.linalg.eigvalsh(fits.information)[:, 0] < 1e3 * _SLIGHT_PENALTY).all())
