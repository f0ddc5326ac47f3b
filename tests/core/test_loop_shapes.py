"""Fusing loops for a CPU, or making them lanes for a GPU, changes no result."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdss.core.distributions.gig import draw_log_gig
from jdss.core.loops import CPU_COMPILER_OPTIONS, for_gpu, fused, fusing
from jdss.core.statespace.diagonal import draw_paths, stationary
from jdss.core.statespace.scalar import Dynamics, draw_scalar_path
from jdss.core.statespace.switching import Chain, given_state, kim_filter, single_site_sweep

PERIODS = 27


def scalar_moves(key, chain, dynamics, loadings, y):
    state = draw_scalar_path(key, dynamics, loadings[:, 1], y)
    k = given_state(chain, loadings, y, state).draw(key)
    backward, log_likelihood = kim_filter(chain, dynamics, loadings, y)
    swept = single_site_sweep(key, chain, dynamics, loadings, y, k)
    return state, k, backward.log_probability(k), log_likelihood, swept, draw_log_gig(key, -3.0, 1.0, y @ y)


def every_move(key, loadings, persistence, y):
    model = stationary(loadings, persistence, 1 - persistence**2)
    chain, dynamics = Chain(*-persistence), Dynamics(persistence[0], 1 - persistence[0] ** 2)
    paths = [draw_paths(key, model, y, method) for method in ("filter", "observation")]
    return *paths, *fused(scalar_moves, key, chain, dynamics, loadings[:, :2], y)


def arguments():
    rng = np.random.default_rng(6)
    return (
        jax.random.key(0),
        rng.normal(size=(PERIODS, 3)),
        np.array([0.9, 0.5, 1.0]),
        rng.normal(size=PERIODS),
    )


@pytest.fixture(scope="module")
def plain():
    with jax.enable_x64(True):
        lowered = jax.jit(every_move).lower(*arguments())
        return lowered.as_text(), lowered.compile()(*arguments())


@pytest.mark.usefixtures("x64")
@pytest.mark.parametrize(
    ("context", "options"),
    [(fusing, CPU_COMPILER_OPTIONS), pytest.param(for_gpu, None, marks=pytest.mark.slow)],
    ids=["fused", "lanes"],
)
def test_results_do_not_depend_on_the_shape_of_the_loops(plain, context, options):
    plain_program, expected = plain
    with context(True):
        function = jax.jit(every_move, compiler_options=options)
        assert function.lower(*arguments()).as_text() != plain_program
        results = function(*arguments())
    for result, value in zip(results, expected, strict=True):
        assert_allclose(np.asarray(result, float), np.asarray(value, float), atol=1e-10, equal_nan=False)
