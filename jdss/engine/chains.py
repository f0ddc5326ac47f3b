"""Advancing several chains: one per core on a CPU, all at once under `vmap` on other devices."""

import ctypes
import os
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import itemgetter
from threading import Event
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array

from jdss.base.data import Data
from jdss.base.loops import CPU_COMPILER_OPTIONS, for_gpu, fusing, put
from jdss.engine.step import Model, State, initial_state, sweep

Arrays = dict[str, Any]
# Told of each finished chunk: the chains, the position of its first draw, the draws, and its sweeps.
Sink = Callable[[slice, int, Arrays, int], None]
Chunk = tuple[int, int]  # the draws of one call, and the sweeps to a draw

MOST_CHAIN_CELLS = 100_000_000  # chains times periods times predictors; the fewest draws take 32 GB

_CHUNK_CELLS = 2_000_000  # stored in one call, or up to five times that to make four draws
_CHUNK_WORK = 30_000_000  # cells swept in one call, so that Ctrl-C and the progress bar are heard


class Job(NamedTuple):
    model: Model
    data: Data
    tuning: Any


class Pace(NamedTuple):
    """How sweeps are cut into calls. Sums are rounded call by call, so the cuts never depend on the clock."""

    room: int  # draws stored in one call
    work: int  # sweeps made in one call

    @classmethod
    def of(cls, job: Job, cells: int) -> "Pace":
        """`cells` is the size of one draw's coefficients, in all the chains that share a call."""
        room = max(_CHUNK_CELLS // cells, min(5 * _CHUNK_CELLS // cells, 4))
        work = _CHUNK_WORK // np.size(job.data.X)
        return cls(int(np.clip(room, 1, 100)), int(np.clip(work, 1, 500)))

    def chunks(self, draws: int, stride: int, keep: bool) -> list[Chunk]:
        if keep:
            at_once = int(np.clip(self.work // stride, 1, self.room))
            return [(min(at_once, draws - done), stride) for done in range(0, draws, at_once)]
        return [(1, min(self.work, draws * stride - done)) for done in range(0, draws * stride, self.work)]


def _record(model: Model, state: State, relevance: Array) -> Arrays:
    """One stored draw. `relevance` is the mean over the sweeps since the draw before."""
    draw = {"beta": state.paths.beta.astype(f"float{model.stored.bits}"), "relevance": relevance}
    return draw | model.prior.record(state.paths) | model.noise.record(state.noise)


def _chunk(seed: Array, state: State, job: Job, counters: tuple[Array, ...], room: int) -> tuple:
    """`draws` times `stride` sweeps: the last state, the sums over all sweeps, and every stride-th draw."""
    first, draws, stride = counters
    key = jax.random.wrap_key_data(seed, impl="threefry2x32")

    # Jitted so that the trace which finds the shapes is the one that is compiled.
    @jax.jit
    def step(index: Array, state: State) -> tuple[State, Arrays]:
        state, info = sweep(jax.random.fold_in(key, index), state, *job)
        return _strongly_typed(state), info | {"beta": state.paths.beta}

    def one_sweep(index: Array, carry: tuple[State, Arrays]) -> tuple[State, Arrays]:
        state, info = step(index, carry[0])
        return state, jax.tree.map(jnp.add, carry[1], info)

    def one_draw(i: Array, carry: tuple[State, Arrays, Arrays]) -> tuple[State, Arrays, Arrays]:
        state, sums = lax.fori_loop(first + i * stride, first + (i + 1) * stride, one_sweep, carry[:2])
        relevance = (sums["relevance"] - carry[1]["relevance"]) / stride
        return state, sums, put(carry[2], i, _record(job.model, state, relevance))

    sums = jax.tree.map(
        lambda a: jnp.zeros(a.shape, jnp.int32 if a.dtype == bool else a.dtype),
        step.eval_shape(first, state)[1],
    )
    stored = jax.tree.map(
        lambda a: jnp.zeros((room, *a.shape), a.dtype), _record(job.model, state, sums["relevance"])
    )
    return lax.fori_loop(0, draws, one_draw, (state, sums, stored))


def _start(seed: Array, job: Job) -> State:
    return _strongly_typed(
        initial_state(jax.random.wrap_key_data(seed, impl="threefry2x32"), job.model, job.data)
    )


def _strongly_typed(state: State) -> State:
    """Otherwise a state that has been swept could differ in type from a start, and compile again."""
    return jax.tree.map(lambda a: a.astype(a.dtype), state)


@partial(jax.jit, static_argnames="room", compiler_options=CPU_COMPILER_OPTIONS)
def _single_chunk(seed: Array, state: State, job: Job, *counters: Array, room: int) -> tuple:
    with fusing(True):
        return _chunk(seed, state, job, counters, room)


@partial(jax.jit, static_argnames="room")
def batched_chunk(seeds: Array, states: State, job: Job, *counters: Array, room: int) -> tuple:
    """`_chunk` for all the chains of one job."""
    with for_gpu(True):
        return jax.vmap(lambda seed, state: _chunk(seed, state, job, counters, room))(seeds, states)


_single_start = jax.jit(_start, compiler_options={"xla_backend_optimization_level": 0})
batched_start = jax.jit(jax.vmap(_start, (0, None)))


def sweeps_in(chunks: list[Chunk]) -> int:
    return sum(draws * stride for draws, stride in chunks)


def seed_words(seed: int, chains: int) -> np.ndarray:
    """For each chain, two words that key its sweeps and two that key its start."""
    return np.stack([child.generate_state(4) for child in np.random.SeedSequence(seed).spawn(chains)])


def draw_size(job: Job) -> tuple[int, int]:
    """The coefficients in one stored draw of one chain, and its bytes at most. Nothing is compiled."""
    with jax.enable_x64(True):
        state = _single_start.eval_shape(np.zeros(2, np.uint32), job)
        draw = jax.eval_shape(lambda m, s: _record(m, s, s.paths.beta[:, 0]), job.model, state)
    return draw["beta"].size, sum(array.size * array.dtype.itemsize for array in draw.values())


def check_chains(count: int, cells: int) -> None:
    """`cells` is the number of coefficients in one draw."""
    if count * cells > MOST_CHAIN_CELLS:
        raise ValueError(
            f"chains is {count:,}, past the limit of {MOST_CHAIN_CELLS // cells:,} for these data: chains "
            f"times periods times predictors may be {MOST_CHAIN_CELLS:,}"
        )


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def _return_freed_memory() -> None:
    """glibc would keep most of a gigabyte that compiling frees, and put the draws on top of it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Chains:
    """The states of all chains. A sweep's key depends on the seed, the chain and the sweep's number alone.

    With `devices`, the chains run under `vmap` and are sharded over as many of them as divide evenly.
    """

    def __init__(self, job: Job, count: int, seed: int, devices: list[Any] | None = None) -> None:
        self.job, self.count, self.sweeps, self.batched = job, count, 0, devices is not None
        self.cores = usable_cores()
        words = seed_words(seed, count)
        if devices:
            used = max(n for n in range(1, len(devices) + 1) if count % n == 0)
            mesh = Mesh(np.array(devices[:used]), ("chain",))
            by_chain: Any = NamedSharding(mesh, PartitionSpec("chain"))
            self._everywhere: Any = NamedSharding(mesh, PartitionSpec())
            self._groups, by_group = [slice(0, count)], [words]
        else:
            by_chain = self._everywhere = jax.devices("cpu")[0]
            self._groups, by_group = [slice(c, c + 1) for c in range(count)], list(words)
        self._by_chain = by_chain
        self._seeds = [jax.device_put(w[..., :2], by_chain) for w in by_group]

        placed, start = self._placed_job(), batched_start if self.batched else _single_start
        with jax.enable_x64(True):
            self.states = [jax.device_put(start(w[..., 2:], placed), by_chain) for w in by_group]
        self.shape = self.states[0].paths.beta.shape[-2:]  # of one chain's coefficients
        together = count if self.batched else 1
        self.pace = Pace.of(job, together * int(np.prod(self.shape)))
        stored = self._call(0, placed, 0, 0, 1)[2]  # compiles once, before several threads would each do so
        self.draw_bytes = sum(array.nbytes for array in stored.values()) // (together * self.pace.room)
        _return_freed_memory()

    def advance(self, draws: int, stride: int, sink: Sink) -> Arrays:
        """Run `draws` times `stride` sweeps, and return each chain's sums of their statistics."""
        return self.sweep(self.pace.chunks(draws, stride, keep=True), sink, {})

    def skip(self, sweeps: int, sink: Sink) -> Arrays:
        """The same, when the draws are not wanted."""
        return self.sweep(self.pace.chunks(sweeps, 1, keep=False), sink, {})

    def gather(self) -> State:
        """The states in NumPy, with the chain as each array's first axis."""
        states = jax.device_get(self.states)
        return states[0] if self.batched else jax.tree.map(lambda *arrays: np.stack(arrays), *states)

    def restore(self, states: State, sweeps: int) -> None:
        """Go on from what `gather` gave after `sweeps` sweeps."""
        picks = [slice(None)] if self.batched else range(self.count)
        with jax.enable_x64(True):
            self.states = [jax.device_put(jax.tree.map(itemgetter(c), states), self._by_chain) for c in picks]
        self.sweeps = sweeps

    def sweep(self, chunks: list[Chunk], sink: Sink, before: Arrays) -> Arrays:
        """Run the chunks, and return each chain's sums of their statistics, added to the sums `before`."""
        stop, job = Event(), self._placed_job()

        def run(group: int) -> Arrays:
            members, first, offset = self._groups[group], self.sweeps, 0
            total = {name: value[members] for name, value in before.items()}
            for draws, stride in chunks:
                if stop.is_set():
                    break
                self.states[group], *results = self._call(group, job, first, draws, stride)
                sums, stored = jax.tree.map(lambda a: np.asarray(a)[... if self.batched else None], results)
                total = {name: total.get(name, 0) + value for name, value in sums.items()}
                new = {name: array[:, :draws] for name, array in stored.items()}
                sink(members, offset, new, draws * stride * (members.stop - members.start))
                first, offset = first + draws * stride, offset + draws
            return total

        with ThreadPoolExecutor(self.cores) as pool:
            try:
                totals = list(pool.map(run, range(len(self._groups))))
            finally:
                stop.set()
        self.sweeps += sweeps_in(chunks)
        return {name: np.concatenate([total[name] for total in totals]) for name in totals[0]}

    def _placed_job(self) -> Job:
        with jax.enable_x64(True):
            return jax.device_put(self.job, self._everywhere)

    def _call(self, group: int, job: Job, *counters: int) -> tuple:
        compiled = batched_chunk if self.batched else _single_chunk
        with jax.enable_x64(True):
            seeds, states = self._seeds[group], self.states[group]
            return compiled(seeds, states, job, *np.array(counters), room=self.pace.room)
