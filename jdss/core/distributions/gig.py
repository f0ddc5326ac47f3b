"""The generalised inverse Gaussian distribution, and with it the gamma and the inverse gamma.

GIG(p, g, h) has density proportional to x^(p−1) exp(−(g x + h/x)/2). Its logarithm has a log-concave
density for all parameters, so one rejection sampler serves: a flat hat around the mode and an
exponential tail along a tangent on each side (the construction of Devroye, 2014).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, PRNGKeyArray

# Beyond this distance, exp(d) − 1 rounds to exp(d).
FAR = 40.0
# Within this one, exp(d) − 1 − d would be lost to rounding, and two terms of its series give it to 11 digits.
NEAR = 1e-5


def log_gig_density(log_x: Array, p: ArrayLike, g: ArrayLike, h: ArrayLike) -> Array:
    """The log density of log x, up to a constant."""
    return p * log_x - (_times(g, jnp.exp(log_x)) + _times(h, jnp.exp(-log_x))) / 2


def draw_log_gig(key: PRNGKeyArray, p: ArrayLike, g: ArrayLike, h: ArrayLike) -> Array:
    """Exact draws of log x. Either g or h may be zero: G(a, b) is (a, 2b, 0) and IG(a, b) is (−a, 0, 2b).

    Parameters that define no distribution give NaN.
    """
    p, g, h = jnp.broadcast_arrays(*(jnp.asarray(a, float) for a in (p, g, h)))
    # At the mode x, up = g x / 2 and down = h / (2 x), so that up − down = p.
    root = jnp.sqrt(g) * jnp.sqrt(h)
    larger = (jnp.abs(p) + jnp.hypot(p, root)) / 2
    smaller = root / 2 * (root / 2 / larger)
    up, down = jnp.where(p >= 0, larger, smaller), jnp.where(p >= 0, smaller, larger)
    mode = jnp.where(p >= 0, jnp.log(2 * larger) - jnp.log(g), jnp.log(h) - jnp.log(2 * larger))

    # Both sides at once, the left one mirrored. Each tangent touches where the fall is about one.
    sides = _Side(
        jnp.stack([up, down]),
        jnp.stack([jnp.log(g / 2) + mode, jnp.log(h / 2) - mode]),
        jnp.stack([down, up]),
    )
    touch = sides.reach()
    slope = sides.slope(touch)
    flat = touch - sides.fall(touch) / slope
    area = flat + 1 / slope

    def attempt(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        round_, draw, done = carry
        u, v, w = 1 - jax.random.uniform(jax.random.fold_in(key, round_), (3, *p.shape))
        place = u * (area[0] + area[1]) - area[1]
        side, width, rate = jax.tree.map(lambda a: jnp.where(place > 0, a[0], a[1]), (sides, flat, slope))
        hat = jnp.where(jnp.abs(place) > width, -jnp.log(v), 0.0)
        distance = jnp.where(jnp.abs(place) > width, width + hat / rate, jnp.abs(place))
        # Written so that NaN counts as accepted: bad parameters must not loop for ever.
        rejected = jnp.log(w) > hat - side.fall(distance)
        return round_ + 1, jnp.where(done, draw, jnp.sign(place) * distance), done | ~rejected

    start = (jnp.uint32(0), jnp.zeros_like(p), jnp.zeros(p.shape, bool))
    draw = mode + lax.while_loop(lambda carry: ~carry[2].all(), attempt, start)[1]
    return jnp.where(jnp.isfinite(draw), draw, jnp.nan)


def draw_logit_beta(key: PRNGKeyArray, a: ArrayLike, b: ArrayLike) -> Array:
    """The logit of a Beta(a, b) draw, which stays accurate where the draw itself would round to 0 or 1."""
    log_gammas = draw_log_gig(key, jnp.stack(jnp.broadcast_arrays(a, b)), 2.0, 0.0)
    return log_gammas[0] - log_gammas[1]


class _Side(NamedTuple):
    """At a distance d from the mode, the log density falls by steep·(e^d − 1 − d) + gentle·(e^−d − 1 + d)."""

    steep: Array
    log_steep: Array  # still right where `steep` underflows, as it does when g h is tiny
    gentle: Array

    def fall(self, d: Array) -> Array:
        series = d * d / 2 * (self.steep * (1 + d / 3) + self.gentle * (1 - d / 3))
        return jnp.where(
            d < NEAR, series, self._growth(d) - self.steep * d + self.gentle * (jnp.expm1(-d) + d)
        )

    def slope(self, d: Array) -> Array:
        return self._growth(d) - self.gentle * jnp.expm1(-d)

    def reach(self) -> Array:
        """A distance at which the fall is about one."""
        near = jnp.log1p(1 / self.steep + jnp.sqrt(2 / self.steep))
        by_steep = jnp.where(self.log_steep < -FAR, -self.log_steep, near)
        return jnp.minimum(by_steep, 1 / self.gentle + jnp.sqrt(2 / self.gentle))

    def _growth(self, d: Array) -> Array:
        return jnp.where(d > FAR, jnp.exp(self.log_steep + d), self.steep * jnp.expm1(d))


def _times(weight: ArrayLike, value: Array) -> Array:
    """A product in which a zero weight beats an overflow."""
    return jnp.where(weight == 0, 0.0, weight * value)
