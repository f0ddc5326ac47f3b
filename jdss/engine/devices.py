"""Where the chains run."""

from typing import Any

import jax

DEVICES = ("auto", "cpu", "gpu")
# A sweep on a GPU is bound by kernel launches, so it takes about as long for one chain as for hundreds.
CHAINS_PER_CORE_FOR_GPU = 16


def choose_devices(device: str, chains: int, cores: int) -> list[Any] | None:
    """The devices to shard `vmap`ped chains over, or None for one chain per CPU core."""
    if device not in DEVICES:
        raise ValueError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    if device == "cpu" or (device == "auto" and chains < CHAINS_PER_CORE_FOR_GPU * cores):
        return None
    if jax.default_backend() == "gpu":
        return jax.local_devices()
    if device == "gpu":
        raise ValueError("JAX sees no GPU: install the cuda12 or cuda13 extra, or leave device unset")
    return None
