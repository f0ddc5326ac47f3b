"""Functions that are compiled once for each shape, and then found again without being traced.

JAX's own cache spares the compiling but not the tracing, and keeps every shape in memory for good.
"""

import hashlib
import os
import pickle
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial, update_wrapper
from pathlib import Path
from threading import RLock
from typing import Any

import jax
import jaxlib
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jax.experimental.topologies import TopologyDescription

from jdss.core import cache as disk
from jdss.core.loops import for_gpu, fusing

MOST_LOADED = 24
_OWN = {"jdss", "builtins"}  # packages whose code the fingerprint vouches for
_JAX_HAD_IT = "/jax/compilation_cache/cache_hits"
_NO_BEARING = "cache", "log", "traceback"  # in the names of JAX's settings that do not change a program

_loaded: OrderedDict[Any, jax.stages.Compiled] = OrderedDict()
_lock = RLock()


class Program:
    """`jax.jit`, for arguments that lie on the default device. The `static` ones are given by keyword."""

    def __init__(self, function: Callable, static: tuple[str, ...] = (), options: dict | None = None) -> None:
        self._function, self._static, self._options = function, static, options
        self.traceable = jax.jit(function, static_argnames=static)
        update_wrapper(self, function)

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves((arguments, named))):
            return self.traceable(*arguments, **named)
        dynamic = {name: value for name, value in named.items() if name not in self._static}
        return self.compiled(*arguments, **named)(*arguments, **dynamic)

    def compiled(self, *arguments: Any, **named: Any) -> jax.stages.Compiled:
        """For arguments like these. It is called without the static ones."""
        static = {name: named.pop(name) for name in self._static}
        leaves, structure = jax.tree.flatten((arguments, named))
        # Not the arrays' own types: JAX cannot trace with those of a stored program's outputs.
        types = [
            jax.ShapeDtypeStruct(t.shape, t.dtype, weak_type=t.weak_type) for t in map(jax.typeof, leaves)
        ]
        settings = [(n, v) for n, v in jax.config.values.items() if not any(w in n for w in _NO_BEARING)]
        description = repr([types, static, for_gpu.value, fusing.value, sorted(settings)])
        key = self, structure, description
        with _lock:
            if key not in _loaded:
                # A function of its own lets JAX drop the trace.
                fresh = update_wrapper(partial(self._function, **static), self._function)
                arguments, named = jax.tree.unflatten(structure, types)
                lower = partial(jax.jit(fresh, compiler_options=self._options).lower, *arguments, **named)
                _loaded[key] = self._fetch(lower, structure, description)
            _loaded.move_to_end(key)
            if len(_loaded) > MOST_LOADED:
                _loaded.popitem(last=False)
            return _loaded[key]

    def _fetch(self, lower: Callable, structure: Any, description: str) -> jax.stages.Compiled:
        device = jax.config.jax_default_device or jax.local_devices()[0]
        lasting = jax.config.jax_enable_compilation_cache and getattr(device, "platform", None) == "cpu"
        if not lasting or not set(_packages(structure)) <= _OWN:
            return lower().compile()
        identity = repr([structure, list(_modules(structure)), description]).encode() + _fingerprint(device)
        name = f"{self._function.__name__.strip('_')}-{hashlib.sha256(identity).hexdigest()}"
        if content := disk.read(name):
            _load_lapack()
            code, inputs, outputs = pickle.loads(content)
            return deserialize_and_load(code, inputs, outputs, device.client, [device])
        with _events() as events:
            compiled = lower().compile()
        if _JAX_HAD_IT not in events:  # a program that was itself loaded is written without its code
            disk.write(name, pickle.dumps(serialize(compiled)))
        return compiled


def program(*static: str, options: dict | None = None) -> Callable[[Callable], Program]:
    return partial(Program, static=static, options=options)


@contextmanager
def _events() -> Iterator[list[str]]:
    events = list[str]()

    def listen(event: str, **_: Any) -> None:
        events.append(event)

    jax.monitoring.register_event_listener(listen)
    try:
        yield events
    finally:
        jax.monitoring.unregister_event_listener(listen)


def _modules(structure: Any) -> Iterator[str]:
    if node := structure.node_data():
        yield node[0].__module__
    for child in structure.children():
        yield from _modules(child)


def _packages(structure: Any) -> Iterator[str]:
    return (module.partition(".")[0] for module in _modules(structure))


@cache
def _fingerprint(device: Any) -> bytes:
    """Of the source, the compiler and the processor."""
    digest = hashlib.sha256(TopologyDescription([device]).serialize())
    digest.update(repr([jax.__version__, jaxlib.__version__, os.environ.get("XLA_FLAGS")]).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


@cache
def _load_lapack() -> None:
    """JAX links LAPACK when it first lowers a call to it, which a stored program never makes it do."""
    jax.jit(jax.lax.linalg.cholesky).lower(np.eye(2))
