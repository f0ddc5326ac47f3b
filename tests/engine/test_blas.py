from threadpoolctl import threadpool_info, threadpool_limits

from jdss.engine.blas import one_blas_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_runs_that_overlap_give_the_threads_back():
    with threadpool_limits(2, "blas"):
        one_blas_thread.__enter__()
        with one_blas_thread:
            one_blas_thread.__exit__()  # the first run ends while the second goes on
            assert threads() == {1}
        assert threads() == {2}
