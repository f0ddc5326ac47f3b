"""The Pólya-Gamma distribution PG(1, c), by rejection against its alternating series.

With z = |c|/2, x = 4·PG(1, c) has the density cosh(z) exp(−z²x/2) a(x) Σ (−1)ⁿ (2n+1) rⁿ⁽ⁿ⁺¹⁾ᐟ², in two ways:

    near form:  a(x) = √(2/(πx³)) exp(−1/(2x)),  r = exp(−4/x)
    far form:   a(x) = (π/2) exp(−π²x/8),        r = exp(−π²x)

Either sum is at most one, so either leading term is a hat (Devroye, 2009; Polson, Scott and Windle, 2013).
Their hat needs a loop of its own for a truncated inverse Gaussian. These two need none, and accept
at least 88% of the time: for large z the near form everywhere, which is a whole inverse Gaussian,
and for small z the near form without its tilt below 2/π and the far form above.
"""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

# Where the two forms have the same terms. Each has r ≤ exp(−2π) on its own side.
SEAM = 2 / math.pi
# The z at which the two hats accept about equally often.
STEEP = 1.05
# The chance that 1/N² is below the seam, for a standard normal N. The near form is twice the density of 1/N².
BELOW_SEAM = math.erfc(1 / math.sqrt(2 * SEAM))


def draw_polya_gamma(key: PRNGKeyArray, tilt: ArrayLike) -> Array:
    """Exact draws of PG(1, tilt), elementwise. An infinite tilt gives zero, and NaN gives NaN."""
    z = jnp.abs(jnp.asarray(tilt, float)) / 2

    def attempt(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        round_, draw, done = carry
        x, rejected = _propose(z, *jax.random.uniform(jax.random.fold_in(key, round_), (2, *z.shape)))
        return round_ + 1, jnp.where(done, draw, x), done | ~rejected

    start = (jnp.uint32(0), jnp.zeros_like(z), jnp.zeros(z.shape, bool))
    return lax.while_loop(lambda carry: ~carry[2].all(), attempt, start)[1] / 4


def _propose(z: Array, u: Array, v: Array) -> tuple[Array, Array]:
    """A draw from the hat and whether it is rejected, from two uniforms. A NaN is never rejected."""
    gentle = z < STEEP
    level = jnp.where(gentle, 1 - BELOW_SEAM * (1 - u), u)
    normal_squared = 2 * lax.erf_inv(jnp.minimum(level, 1 - jnp.finfo(u.dtype).epsneg)) ** 2

    # Either hat gives a low and a high candidate: its two pieces, or the two roots of an inverse Gaussian.
    rate = (math.pi**2 / 4 + z**2) / 2
    half = normal_squared / (2 * z)
    root = 1 + half + jnp.sqrt(half * (half + 2))
    low = 1 / jnp.where(gentle, normal_squared, root * z)
    high = jnp.where(gentle, SEAM - jnp.log(1 - u) / rate, root / z)
    odds_of_low = jnp.where(gentle, 4 / math.pi * BELOW_SEAM * rate * jnp.exp(rate * SEAM), root)

    # What is left of v after this choice is uniform again.
    place = v * (1 + odds_of_low)
    x = jnp.where(place < 1, high, low)
    height = jnp.where(place < 1, place, (place - 1) / odds_of_low)

    # The leading term of the form that converges fast at x, over the hat.
    near = x <= SEAM
    untilted = jnp.where(near, -(z**2) * x / 2, 0.0)
    far_over_near = jnp.where(near, 0.0, 1 / (2 * x) - math.pi**2 * x / 8)
    power = jnp.where(gentle | near, 1.0, x / SEAM * jnp.sqrt(x / SEAM))
    leading = power * jnp.exp(jnp.where(gentle, untilted, far_over_near))
    return x, height > leading * _series(jnp.exp(-jnp.where(near, 4 / x, math.pi**2 * x)))


def _series(r: Array) -> Array:
    """The whole alternating sum, to rounding: the next term is under 5e-27."""
    return 1 - 3 * r + 5 * r**3 - 7 * r**6
