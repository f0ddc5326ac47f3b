"""The generalised inverse Gaussian distribution, and with it the gamma and the inverse gamma.

GIG(p, g, h) has density proportional to x^(p−1) exp(−(g x + h/x)/2). Its logarithm has a log-concave
density for all parameters, so one rejection sampler serves: a flat hat around the mode and an
exponential tail along a tangent on each side (the construction of Devroye, 2014).
"""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, PRNGKeyArray


def log_gig_density(log_x: ArrayLike, p: ArrayLike, g: ArrayLike, h: ArrayLike) -> Array:
    """The log density of log x, up to a constant."""
    return p * log_x - (_times(g, jnp.exp(log_x)) + _times(h, jnp.exp(-log_x))) / 2


def draw_log_gig(key: PRNGKeyArray, p: ArrayLike, g: ArrayLike, h: ArrayLike) -> Array:
    """Exact draws of log x. Either g or h may be zero: G(a, b) is (a, 2b, 0) and IG(a, b) is (−a, 0, 2b).

    Parameters that define no distribution give NaN.
    """
    p, g, h = jnp.broadcast_arrays(*(jnp.asarray(a, float) for a in (p, g, h)))
    # At distance d from the mode the log density falls by up·excess(d) + down·excess(−d), with up − down = p.
    root = jnp.sqrt(g) * jnp.sqrt(h)
    larger = (jnp.abs(p) + jnp.hypot(p, root)) / 2
    smaller = (root / 2) ** 2 / larger
    up, down = jnp.where(p >= 0, larger, smaller), jnp.where(p >= 0, smaller, larger)
    mode = jnp.where(p >= 0, jnp.log(2 * larger) - jnp.log(g), jnp.log(h) - jnp.log(2 * larger))

    def fall(d: Array, up: Array, down: Array) -> Array:
        return _times(up, jnp.expm1(d) - d) + _times(down, jnp.expm1(-d) + d)

    # Both sides at once, the left one mirrored. Each tangent touches where the fall is about one.
    steep, gentle = jnp.stack([up, down]), jnp.stack([down, up])
    touch = jnp.minimum(jnp.log1p(1 / steep + jnp.sqrt(2 / steep)), 1 / gentle + jnp.sqrt(2 / gentle))
    slope = _times(steep, jnp.expm1(touch)) - gentle * jnp.expm1(-touch)
    flat = touch - fall(touch, steep, gentle) / slope
    area = flat + 1 / slope

    def attempt(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        round_, draw, done = carry
        u, v, w = 1 - jax.random.uniform(jax.random.fold_in(key, round_), (3, *p.shape))
        place = u * (area[0] + area[1]) - area[1]
        width, rate = (jnp.where(place > 0, a[0], a[1]) for a in (flat, slope))
        hat = jnp.where(jnp.abs(place) > width, -jnp.log(v), 0.0)
        d = jnp.where(jnp.abs(place) > width, jnp.sign(place) * (width + hat / rate), place)
        # Written so that NaN counts as accepted: bad parameters must not loop for ever.
        rejected = jnp.log(w) > hat - fall(d, up, down)
        return round_ + 1, jnp.where(done, draw, d), done | ~rejected

    start = (jnp.uint32(0), jnp.zeros_like(p), jnp.zeros(p.shape, bool))
    draw = mode + lax.while_loop(lambda carry: ~carry[2].all(), attempt, start)[1]
    return jnp.where(jnp.isfinite(draw), draw, jnp.nan)


def draw_logit_beta(key: PRNGKeyArray, a: Array, b: Array) -> Array:
    """The logit of a Beta(a, b) draw, which stays accurate where the draw itself would round to 0 or 1."""
    log_gammas = draw_log_gig(key, jnp.stack([a, b]), 2.0, 0.0)
    return log_gammas[0] - log_gammas[1]


def _times(weight: ArrayLike, value: Array) -> Array:
    """A product in which a zero weight beats an overflow."""
    return jnp.where(weight == 0, 0.0, weight * value)
