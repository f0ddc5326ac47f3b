"""Each loop over time as a kernel, against the plain loop: under Pallas's interpreter, and on a card."""

from functools import reduce
from types import SimpleNamespace
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.pallas.mosaic_gpu import InterpretGPUParams
from numpy.testing import assert_allclose

from jdss.core.kernels import lanes
from jdss.core.kernels.launch import launch
from jdss.core.loops import for_gpu, recur
from jdss.core.statespace import diagonal, particles, scalar, switching
from jdss.core.statespace.backdrop import Backdrop
from jdss.modes.path_equations import _factor, _substitute
from jdss.modes.process_start import _likeliest_spells
from jdss.priors.ngar import _relative_variance
from jdss.priors.process import SpikeSlabProcess
from jdss.priors.threshold import Autoregression
from jdss.priors.two_part import levels
from jdss.priors.two_part.spec import TwoPart

pytestmark = pytest.mark.usefixtures("x64")

PERIODS = 11  # no multiple of the steps that a kernel takes at once
OBSERVED = ~np.isin(np.arange(PERIODS), [0, 4, 5, 10])
DYNAMICS, CHAIN = (
    scalar.Dynamics(np.float64(0.9), np.float64(0.19)),
    switching.Chain(*np.array([0.3, -2, -1])),
)
PROCESS = SpikeSlabProcess().process(5)


def autoregressions(z):
    persistence = np.linspace(0.1, 1, z.shape[1])
    return diagonal.stationary(z, persistence, 1 - persistence**2)


def joint_draw(states):
    return lambda key, z, y: diagonal.draw_paths(key, autoregressions(z[:, :states]), y, "filter")


def forecast_filter(key, z, y):
    model = autoregressions(z)
    step, periods = diagonal.filter_step(model.persistence), diagonal.by_period(model, y, OBSERVED)
    return recur(step, diagonal.first_belief(model), periods)


def moved_levels(key, z, y):
    prior, on = TwoPart().build(*np.zeros((2, 6), bool)).levels, z[1, :6] > 0
    evidence, _ = levels.Evidence.of(autoregressions(z[:, :6])._replace(persistence=jnp.ones(6)), y)
    given = levels.Levels(on, jnp.zeros(6)), jnp.zeros(6), np.ones(6, bool), evidence, 1 - np.eye(6)
    with mock.patch.object(levels, "lax", SimpleNamespace(**vars(jax.lax) | {"fori_loop": unrolled})):
        return levels.move_levels(key, prior, *given)


def unrolled(first, stop, body, start):
    """A kernel inside a compiled loop would miss the interpreter."""
    return reduce(lambda carry, i: body(jnp.array(i), carry), range(first, stop), start)


def backdrop(z):
    return Backdrop(z[:, 2], 1 / (1 + z[:, 3] ** 2), z[:, 4] / 3, z[:, 5] / 3)


def filtered_particles(chain):
    return lambda key, z, y: particles.redraw_path(
        key, chain, lambda b: jnp.where(jnp.abs(b) > 0.1, b, 0.0), backdrop(z), z[:, 0], y, z[:, 1] + 0.2
    )


# Each takes a key, loadings and a response. With the number of kernels that it launches.
QUICK = {
    "scalar likelihood": (lambda key, z, y: scalar.scalar_log_likelihood(DYNAMICS, z[:, :4], y), 1),
    "Kim's filter": (lambda key, z, y: switching.kim_filter(CHAIN, DYNAMICS, z[:, :2], y), 1),
    "block likelihood": (lambda key, z, y: diagonal.log_likelihood(autoregressions(z[:, :24]), y), 1),
}
FURTHER = {
    "scalar path": (lambda key, z, y: scalar.draw_scalar_path(key, DYNAMICS, z[:, 0], y), 2),
    "pattern": (lambda key, z, y: switching.given_state(CHAIN, z[:, :2], y, z[:, 2]).draw(key), 2),
    "single sites": (
        lambda key, z, y: switching.single_site_sweep(key, CHAIN, DYNAMICS, z[:, :2], y, y > 0),
        2,
    ),
    "Markov chain": (lambda key, z, y: CHAIN.simulate(key, z[1, :3] > 0, PERIODS), 1),
    **{f"joint draw of {states}": (joint_draw(states), 5) for states in (1, 3, 7, 13)},
    "forecast's filter": (forecast_filter, 1),
    "levels": (moved_levels, 1 + levels.ROUNDS),
    "NGAR": (lambda key, z, y: _relative_variance(z.T[:7], 0.5, 0.9, 0.1), 1),
    "threshold particles": (filtered_particles(Autoregression(DYNAMICS)), 2),
    "process particles": (filtered_particles(PROCESS), 2),
    "backdrop": (lambda key, z, y: (backdrop(z).errors(y), backdrop(z).log_likelihood(y)), 2),
    "process path": (lambda key, z, y: PROCESS.simulate(key, PERIODS), 1),
    "mode's equations": (lambda key, z, y: _substitute(*_factor(3 + z**2, z / 2, 0.1), z), 3),
    "mode's spells": (lambda key, z, y: _likeliest_spells(3 * z[:, :5], z[:, 5:10], PROCESS), 2),
}
CASES = QUICK | FURTHER


def arguments(*lanes):
    rng, keys = np.random.default_rng(0), jax.random.split(jax.random.key(0), lanes)
    z, y = rng.normal(size=(*lanes, PERIODS, 32)), rng.normal(size=(*lanes, PERIODS))
    return keys, z * OBSERVED[:, None], y * OBSERVED


def assert_close(found, expected):
    for first, second in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert (first.shape, first.dtype) == (second.shape, second.dtype)
        assert_allclose(np.asarray(first, float), np.asarray(second, float), 1e-9, 1e-11, equal_nan=False)


def as_lanes(function, *given):
    with for_gpu(True):
        return function(*given)


@pytest.fixture
def interpreted(monkeypatch):
    """Loops that are run outside `jit` go through the interpreter. The list gains an entry for each."""
    loops = []

    def run(*operands, loop):
        loops.append(loop)
        return launch(*operands, loop=loop, interpret=InterpretGPUParams())

    monkeypatch.setattr(lanes._scan, "impl", run)
    monkeypatch.setattr("jdss.core.kernels.launch.plain_loop", None)
    return loops


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in FURTHER)])
def test_under_the_interpreter(name, interpreted):
    function, given = jax.vmap(CASES[name][0]), arguments(5)
    assert_close(as_lanes(function, *given), jax.jit(function)(*given))
    assert len(interpreted) == CASES[name][1]


@pytest.mark.slow
def test_nested_lanes_that_share_operands_and_spill_into_a_second_block(interpreted):
    function, (keys, z, y) = jax.vmap(jax.vmap(CASES["scalar path"][0], (0, None, 0))), arguments(3, 43)
    assert_close(as_lanes(function, keys, z[:, 0], y), jax.jit(function)(keys, z[:, 0], y))
    assert [loop.depth for loop in interpreted] == [2, 2]


@pytest.mark.skipif(jax.default_backend() != "gpu", reason="there is no card")
@pytest.mark.parametrize("name", CASES)
def test_on_a_card(name):
    function, given = jax.vmap(CASES[name][0]), arguments(131)
    kernels = jax.jit(lambda *given: as_lanes(function, *given)).lower(*given)
    assert "mosaic_gpu" in kernels.as_text()
    assert_close(kernels.compile()(*given), jax.jit(function)(*given))


@pytest.mark.parametrize(
    ("architecture", "states", "kernel"),
    [("8.0", 6, True), ("10.0", 6, True), ("7.5", 6, False), ("9.0", 33, False)],
)
def test_an_older_card_or_a_larger_state_gets_the_plain_loop(architecture, states, kernel, monkeypatch):
    monkeypatch.setattr(lanes, "get_default_device", lambda: SimpleNamespace(compute_capability=architecture))
    function = jax.jit(lambda z, y: as_lanes(diagonal.log_likelihood, autoregressions(z), y))
    text = (
        function.trace(np.ones((PERIODS, states)), np.ones(PERIODS))
        .lower(lowering_platforms=("cuda",))
        .as_text()
    )
    assert ("mosaic_gpu" in text, "stablehlo.while" in text) == (kernel, not kernel)
