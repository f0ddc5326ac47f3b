"""Where the work runs, and whether it fits there."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jdss.core.loops import for_gpu
from jdss.engine.chunk import CARDS

DEVICES = ("auto", "cpu", "gpu")
# A sweep on a GPU takes about as long for one chain as for hundreds. docs/gpu.md has the figures.
CHAINS_PER_CORE_FOR_GPU = 16


def choose_devices(device: str, chains: int, cores: int) -> list[Any] | None:
    """The cards that share the chains as lanes, or None for one chain per CPU core."""
    if device not in DEVICES:
        raise ValueError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    if device == "cpu" or (device == "auto" and chains < CHAINS_PER_CORE_FOR_GPU * cores):
        if host_device().platform == "cpu":
            return None
        if device == "cpu":
            raise ValueError("JAX has no CPU device: add cpu to JAX_PLATFORMS, or leave device unset")
    if jax.default_backend() == "gpu":
        return jax.local_devices()
    if device == "gpu":
        raise ValueError("JAX sees no GPU: install the cuda12 or cuda13 extra, or leave device unset")
    return None


def host_device() -> Any:
    """The CPU, unless JAX_PLATFORMS leaves it out."""
    platforms = jax.config.jax_platforms
    return jax.local_devices(backend="cpu" if not platforms or "cpu" in platforms.split(",") else None)[0]


@contextmanager
def working_on(devices: list[Any] | None = None) -> Iterator[None]:
    """In float64 on the first of these, or by default on the host, and with loops shaped to suit."""
    device = devices[0] if devices else host_device()
    with jax.enable_x64(True), jax.default_device(device), for_gpu(bool(devices) or device.platform != "cpu"):
        try:
            yield
        except jax.errors.JaxRuntimeError as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            raise MemoryError(
                f"the {device.platform.upper()} ran out of memory: use fewer chains or a smaller batch, "
                "or stop other programs that hold its memory"
            ) from None


class Cards:
    """As many of `devices` as share `lanes` evenly."""

    def __init__(self, devices: list[Any], lanes: int) -> None:
        self.devices = devices[: max(n for n in range(1, len(devices) + 1) if lanes % n == 0)]
        self.mesh = Mesh(np.array(self.devices), (CARDS,))
        self.by_lane = NamedSharding(self.mesh, PartitionSpec(CARDS))
        self.everywhere = NamedSharding(self.mesh, PartitionSpec())

    def overflow(self, program: Any) -> float:
        """What a compiled program needs of each card, by XLA's analysis, over what the fullest has free."""
        return bytes_needed(program) / max(1, min(map(free_bytes, self.devices)))

    def pieces(self, arrays: Any, threads: int) -> list[tuple[slice, Any]]:
        """Arrays by lane, cut on their cards for so many threads to fetch: one thread copies too slowly."""
        each = len(jax.tree.leaves(arrays)[0]) // len(self.devices)
        edges = np.unique(np.linspace(0, each, -(-threads // len(self.devices)) + 1).astype(int)).tolist()
        spans, pieces = tuple(pairwise(edges)), list[tuple[slice, Any]]()
        for n, device in enumerate(self.devices):
            cut = _cut(jax.tree.map(partial(_part_on, device), arrays), spans)
            pieces += zip([slice(n * each + a, n * each + b) for a, b in spans], cut, strict=True)
        return pieces


def _part_on(device: Any, array: jax.Array) -> jax.Array:
    return next(shard.data for shard in array.addressable_shards if shard.device == device)


@partial(jax.jit, static_argnames="spans")
def _cut(arrays: Any, spans: tuple[tuple[int, int], ...]) -> list[Any]:
    return [jax.tree.map(itemgetter(slice(*span)), arrays) for span in spans]


def bytes_needed(program: Any) -> int:
    """On each card. The last call's results wait there too, until the host has them."""
    use = program.memory_analysis()
    return (
        use.argument_size_in_bytes
        + use.temp_size_in_bytes
        + 2 * (use.output_size_in_bytes - use.alias_size_in_bytes)
    )


def free_bytes(device: Any) -> float:
    """Of the share that JAX may take. A device that keeps no account has no limit."""
    account = device.memory_stats() or {}
    return account.get("bytes_limit", np.inf) - account.get("bytes_in_use", 0)
