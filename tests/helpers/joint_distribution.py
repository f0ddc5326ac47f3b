"""The joint-distribution test, with further statistics for spike-and-slab priors and the default noise."""

from functools import partial

import jax.numpy as jnp

from jdss import testing


def statistics(model, state, data):
    beta, values = state.paths.beta, testing.statistics(model, state, data)
    if "level" in values:
        k, on = values["deviating"], state.paths.parts.levels.on
        deviation = beta - values["level"][:, None]
        values |= {"level on": on, "levels on": on.sum(), "both parts": on * k.max(1)}
        values |= {"neighbours on": on & jnp.roll(on, 1), "anchored and on": values["anchored"] * k.max(1)}
        values["level and deviation"] = values["level"] * deviation.mean(1)
        values["intercept's load"] = deviation[0] @ deviation[1:].T * values["anchored"][1:]
    if "autocorrelation" in values:
        errors = data.residual(beta)
        values["correlated"] = values["autocorrelation"] != 0
        values["echo"] = values["autocorrelation"] * errors * jnp.roll(errors, 1)
    if "switching" in values:
        k, static = values.get("deviating", values["in_slab"]), values["persistence"] == 1
        values |= {"never": k.max(1), "always": k.min(1), "switches": jnp.abs(jnp.diff(k)).sum(1)}
        values |= {"static": static, "static and on": static * k.mean(1), "number on": k.max(1).sum()}
        values["slab when on"] = jnp.log(values["slab_variance"]) * k.mean(1)
        values["drift"] = jnp.log(values["typical_drift"] + 1e-9) * (1 + values["persistence"])
        values["spike"] = jnp.log(values["spike_variance"] / values["scale"]) / 4
    return values


departures = partial(testing.departures, watch=statistics)
