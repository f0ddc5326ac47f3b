"""Compiling for an H100 where there is none. It takes the `cuda13` extra, but no card or driver."""

import re
from functools import cache

from jax.experimental import topologies

# What XLA would read from the card. The figures are NVIDIA's, for the SXM part with 80 GB.
_DEVICE = {
    "threads_per_block_limit": 1024,
    "threads_per_warp": 32,
    "threads_per_core_limit": 2048,
    "shared_memory_per_block": 48 * 1024,
    "shared_memory_per_block_optin": 227 * 1024,
    "shared_memory_per_core": 228 * 1024,
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "device_memory_size": 84_942_979_072,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "cuda_compute_capability": "{ major: 9 }",
}
_LAUNCHING = {"fusion", "custom-call", "copy", "sort"}


def card():
    fields = " ".join(f"{name}: {value}" for name, value in _DEVICE.items())
    names = 'platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3"'
    config = f"gpu_device_info {{ {fields} }} {names}"
    return topologies.get_topology_desc(platform="cuda", target_config=config, topology="1x1x1").devices[0]


def launches(program, trips, once=0):
    """The kernels that one call of a compiled program launches.

    A conditional counts as its dearest branch. A loop whose length depends on the data counts `trips` times,
    but the outermost `once` levels of such loops count once.
    """
    bodies, name = {}, None
    for line in program.as_text().splitlines():
        if header := re.match(r"(ENTRY|%\S+) .*\{$", line):
            name = header[1]
        elif operation := re.search(r" ([a-z-]+)\([%)]", line):
            bodies.setdefault(name, []).append((operation[1], line))

    @cache
    def count(name, once):
        total = 0
        for operation, line in bodies.get(name, []):
            if operation == "while":
                body = re.search(r"body=(%[^\s,]+)", line)[1]
                if known := re.search(r'known_trip_count":\{"n":"(\d+)', line):
                    total += int(known[1]) * count(body, once)
                else:
                    total += count(body, once - 1) if once else trips * count(body, 0)
            elif operation in ("conditional", "call"):
                total += max(count(branch, once) for branch in re.findall(r"%[^\s,})]+", line))
            else:
                total += operation in _LAUNCHING
        return total

    return count("ENTRY", once)
