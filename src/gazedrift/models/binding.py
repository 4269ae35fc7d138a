"""Joins the first-passage kernels to JAX, which differentiates everything around them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gazedrift.kernels.first_passage import FirstPassage
from gazedrift.kernels.paths import Process


def directional(slopes: Process, change: Process) -> jax.Array:
    """The change in each trial's log density that a change in its process makes."""
    terms = [
        (slope * part).sum(axis=tuple(range(1, part.ndim)))
        for slope, part in zip(slopes, change, strict=True)
    ]
    return jnp.asarray(sum(terms))


def bind(first_passage: FirstPassage) -> Callable[[Process], jax.Array]:
    """Wrap the kernels as a function that JAX can compile, batch and differentiate once."""

    def call(process: Process, gradient: bool) -> Any:
        dtype = process.sigma.dtype

        def on_host(bits: Process) -> Any:
            given = Process(*(np.ascontiguousarray(part).view(dtype)[..., 0] for part in bits))
            result, slopes = first_passage(given, gradient)
            if np.isnan(result).any():
                result[:] = np.nan
            outputs = (result, slopes) if gradient else result
            return jax.tree.map(lambda part: part.astype(dtype)[..., None].view(np.uint32), outputs)

        # A callback may run on a thread where float64 is off, and JAX would round its
        # arguments there. Integers pass unchanged.
        bits = jax.tree.map(lambda part: part[..., None].view(jnp.uint32), process)
        shapes = (bits.sigma, bits) if gradient else bits.sigma
        outputs = jax.pure_callback(on_host, shapes, bits, vmap_method="sequential")
        return jax.tree.map(lambda part: part.view(dtype)[..., 0], outputs)

    @jax.custom_jvp
    def log_density(process: Process) -> jax.Array:
        return jnp.asarray(call(process, gradient=False))

    @log_density.defjvp
    def _(primals: tuple[Process], tangents: tuple[Process]) -> tuple[jax.Array, jax.Array]:
        value, slopes = call(primals[0], gradient=True)
        return value, directional(slopes, tangents[0])

    return log_density
