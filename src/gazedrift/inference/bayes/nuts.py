"""Runs the No-U-Turn sampler. The only file that knows the nutpie package."""

import contextlib
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gazedrift.arrays import Floats
from gazedrift.errors import LimitError
from gazedrift.inference.workers import Progress
from gazedrift.kernels.threads import thread_count

STATISTICS = ("diverging", "energy", "n_steps", "step_size", "logp")
_WINDOW = 40  # draws
_STUCK = 500  # gradients a draw over such a window; a healthy chain needs under 30


class Chains(NamedTuple):
    positions: Floats  # [chain, draw, coordinate]
    statistics: dict[str, np.ndarray]  # each as [chain, draw]


class Effort(NamedTuple):
    chains: int
    tune: int
    draws: int
    target_accept: float


def run(
    density: Callable[[Floats], tuple[float, Floats]],
    mode: Floats,
    jitter: Floats,
    effort: Effort,
    seed: int,
    progress: Progress | None,
) -> Chains:
    """Sample from a log density with its gradient. Chains start within `jitter` of the mode."""
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # ArviZ's, on import
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    watch = _Watch(density)

    def start(own_seed: int) -> Floats:
        return mode + jitter * np.random.default_rng(own_seed).uniform(-1, 1, len(mode))

    model = from_pyfunc(
        len(mode), lambda: watch.density, lambda *_: watch.record, [np.dtype(float)], [mode.shape],
        ["x"], make_initial_point_fn=start,
    )  # fmt: skip
    sampler = nutpie.sample(
        model, draws=effort.draws, tune=effort.tune, chains=effort.chains, seed=seed,
        cores=min(thread_count(), effort.chains), target_accept=effort.target_accept,
        save_warmup=False, progress_bar=False, blocking=False,
    )  # fmt: skip
    try:
        while (trace := _finished(sampler)) is None:
            watch.require_moving()
            if progress:
                progress(watch.draws, effort.chains * (effort.tune + effort.draws))
    except BaseException:
        watch.stopped = True
        with contextlib.suppress(Exception):  # it may have ended already
            sampler.cancel()
        raise
    statistics = {name: trace.sample_stats[name].to_numpy() for name in STATISTICS}
    return Chains(trace.posterior["x"].to_numpy(), statistics)


def _finished(sampler: Any) -> Any:
    try:
        return sampler.wait(timeout=0.1)
    except TimeoutError:
        return None
    except RuntimeError as error:
        raise LimitError(f"The sampler could not run ({error}). {_ADVICE}") from error


class _Watch:
    """Counts gradients and draws over all chains."""

    def __init__(self, density: Callable[[Floats], tuple[float, Floats]]) -> None:
        self._density, self.stopped = density, False
        self.gradients = self.draws = 0
        self._seen = (0, 0)

    def density(self, position: Floats) -> tuple[float, Floats]:
        self.gradients += 1
        if self.stopped:  # anything cheap and finite lets the draws in flight end at once
            return -float(position @ position) / 2, -position
        return self._density(position)

    def record(self, position: Floats) -> dict[str, Floats]:
        self.draws += 1
        return {"x": position.copy()}

    def require_moving(self) -> None:
        gradients, draws = self.gradients - self._seen[0], self.draws - self._seen[1]
        if gradients > _STUCK * max(draws, _WINDOW):
            raise LimitError(
                f"The sampler is stuck: after {self.draws} draws, each takes "
                f"{gradients // max(draws, 1):,} steps, and not the usual 7 to 30. {_ADVICE}"
            )
        if draws >= _WINDOW:
            self._seen = (self.gradients, self.draws)


_ADVICE = (
    "The data probably cannot tell some parameters apart, or a prior contradicts them. "
    "See what fit says of them, and then fix a parameter or simplify a formula."
)
