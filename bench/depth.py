"""Sequential loop steps in one sweep as shaped for a GPU, counted from its jaxpr: python bench/depth.py."""

from functools import partial

import jax
from common import switching
from jax.extend.core import jaxprs_in_params

import jdss

# A rejection loop ends when its slowest lane accepts. Over half accept each round, so this covers 2^20.
REJECTION_ROUNDS = 20


def loop_steps(jaxpr, unrolled=True):
    """Under `vmap` every branch of a conditional runs, so all of them count."""
    total = 0
    for equation in jaxpr.eqns:
        inner = sum(loop_steps(part, unrolled) for part in jaxprs_in_params(equation.params))
        if equation.primitive.name == "scan":
            length, unroll = equation.params["length"], equation.params["unroll"] if unrolled else 1
            total += -(-length // unroll) + length * inner
        elif equation.primitive.name == "while":
            total += REJECTION_ROUNDS * (1 + inner)
        else:
            total += inner
    return total


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    for predictors in 100, 1000:
        job, key = jdss.prepare(*switching(101, 240, predictors)[:2]), jax.random.key(0)
        state = jax.eval_shape(jdss.initial_state, key, job.model, job.data)
        jaxpr = jax.make_jaxpr(partial(jdss.gibbs_step, platform="gpu"))(key, state, *job).jaxpr
        steps, rolled = loop_steps(jaxpr), loop_steps(jaxpr, unrolled=False)
        print(f"T = 240, q = {predictors}: {steps} loop steps, {rolled} if not unrolled")
