"""Holding BLAS to one thread while chains, which have a core each, are running."""

from contextlib import ExitStack
from threading import Lock

from threadpoolctl import threadpool_limits


class _OneThread:
    """The limit is the whole process's, so of runs that overlap the first sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._runs, self._limit = Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._runs:
                self._limit.enter_context(threadpool_limits(1, "blas"))
            self._runs += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._runs -= 1
            if not self._runs:
                self._limit.close()


one_blas_thread = _OneThread()
