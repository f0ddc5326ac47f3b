"""Effective draws per second against NumPyro's NUTS, on one Bayesian lasso at T = 200, q = 500.

Both run one chain in float64. The time is that of sampling, after compiling and warm-up. The measure is
the smallest bulk ESS over the coefficients, the noise variance and the scale.
"""

import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.infer import MCMC, NUTS
from static_lasso import simulate

import jdss
from jdss.engine.chains import start_chains
from jdss.engine.diagnostics import rhat_and_ess
from jdss.engine.run import Schedule, run
from jdss.static.model import StaticSpecification

WARMUP = 500


def sample_jdss(y, X, draws):
    prior = jdss.Shrinkage("bayesian-lasso", jdss.Gamma(1.0, 1.0))
    specification = StaticSpecification.of(prior, jdss.InverseGamma(2.0, 1.0), standardize=False)
    job, scaling = specification.job(y, X, [str(j) for j in range(X.shape[1])], False)
    latest = {}

    def note(stage, done, total):
        latest[stage] = time.perf_counter()

    result = run(start_chains(job, 1, 0), Schedule(1, WARMUP, draws), scaling.restore, note)
    return result.draws, latest["sampling"] - latest["warm-up"]


def model(y, X, form):
    scale = numpyro.sample("scale", dist.Gamma(1.0, 1.0))
    sigma2 = numpyro.sample("sigma2", dist.InverseGamma(2.0, 1.0))
    with numpyro.plate("predictor", X.shape[1]):
        if form == "centred":
            beta = numpyro.sample("beta", dist.Laplace(0.0, jnp.sqrt(scale)))
        else:
            beta = numpyro.deterministic("beta", jnp.sqrt(scale) * numpyro.sample("unit", dist.Laplace()))
    numpyro.sample("y", dist.Normal(X @ beta, jnp.sqrt(sigma2)), obs=y)


def sample_nuts(y, X, draws, form):
    chain = MCMC(NUTS(model), num_warmup=WARMUP, num_samples=draws, progress_bar=False)
    chain.warmup(jax.random.key(0), y, X, form)
    step = chain.sampler.sample
    advance = jax.jit(
        lambda s: jax.lax.scan(lambda s, _: (s := step(s, (y, X, form), {}), s.z), s, length=draws)
    )
    compiled = advance.lower(chain.post_warmup_state).compile()
    start = time.perf_counter()
    positions = jax.block_until_ready(compiled(chain.post_warmup_state))[1]
    seconds = time.perf_counter() - start
    values = jax.vmap(chain.sampler.postprocess_fn((y, X, form), {}))(positions)
    return {name: np.asarray(value)[None] for name, value in values.items()}, seconds


def rate(label, draws, seconds):
    sizes = {name: rhat_and_ess(draws[name])[1] for name in ("beta", "sigma2", "scale")}
    least = {name: size.min() / seconds for name, size in sizes.items()}
    print(
        f"{label}: {1e3 * seconds / draws['beta'].shape[1]:.2f} ms a draw; ESS a second: "
        + ", ".join(f"{name} {value:.1f}" for name, value in least.items())
        + f", median beta {np.median(sizes['beta']) / seconds:.0f}; "
        + f"mean sigma2 {draws['sigma2'].mean():.3f}, mean scale {draws['scale'].mean():.5f}"
    )
    return min(least.values())


if __name__ == "__main__":
    y, X = simulate(np.random.default_rng(0), 200, 500)
    X = np.ascontiguousarray(X)
    ours = rate("jdss", *sample_jdss(y, X, 8000))
    for form in ("centred", "non-centred"):
        print(f"ratio {ours / rate(f'NUTS, {form}', *sample_nuts(y, X, 8000, form)):.1f}")
