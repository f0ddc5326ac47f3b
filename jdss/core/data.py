"""The regression as the samplers see it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jdss.core.loops import sum_of_products


class Data(NamedTuple):
    """Scaled data, predictor by time. `y` holds any finite number where it is not observed."""

    y: Any  # (T,); like the others, a NumPy array on the host and a JAX array in a sweep
    X: Any  # (q, T)
    observed: Any  # (T,)

    def residual(self, beta: Float[Array, "q #T"]) -> Float[Array, " T"]:
        """A static coefficient has one period."""
        return jnp.where(self.observed, self.y - sum_of_products(self.X, beta), 0.0)


class Echo(NamedTuple):
    """What autocorrelated errors carry over, for an update that moves ρ with the paths integrated out.

    Such a move is a *tilt*, which is added to atanh ρ. `tilted` takes one, and gives two weights by period
    and the change in log density that does not pass through the data. A quasi-difference under the new ρ is
    the first weight times the present one, plus the second times the `earlier` value.
    """

    earlier: Data  # in each period, y and X of the last observed one before it
    tilted: Callable[[Array], tuple[Array, Array, Array]]
    movable: Bool[Array, ""]


class NoiseView(NamedTuple):
    """What a prior's update needs to know of the noise.

    An update that integrates the paths out may also add one shift to every log variance:
    `log_prior` is the noise model's log density at that shift, and `movable` says whether it is free.
    """

    precision: Float[Array, " T"]  # zero where y is missing
    log_prior: Callable[[Array], Array]
    movable: Bool[Array, ""]
    echo: Echo | None = None
