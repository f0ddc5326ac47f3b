"""Options past a limit are refused before any table is built or any program compiled."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import jdss

LONG = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 4)), columns=list("yabc"))
SHORT = LONG[:200]
RUNS = {
    "fit": lambda table, **options: jdss.fit("y", table, **options),
    "static": lambda table, **options: jdss.fit_static("y", table, **options),
    "backtest": lambda table, **options: jdss.backtest("y", table, **options),
    "batch": lambda table, **options: jdss.fit_batch([("y", table)], **options),
    "var": jdss.fit_var,
}


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
@pytest.mark.parametrize(
    ("option", "value", "limit"),
    [
        ("lags", 10**9, "50,000"),
        ("chains", 10**8, "10,000"),
        ("draws", 10**12, "100,000,000"),
        ("warmup", 10**12, "100,000,000"),
        ("max_draws", 10**30, "1,000,000,000"),
        ("memory", 1e300, "10,000"),
    ],
)
def test_the_option_and_its_limit_are_named(run, option, value, limit):
    with pytest.raises(ValueError, match=f"{option} is .*, past the limit of {limit}$"):
        run(SHORT, **{option: value})


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_too_many_lags_are_refused_before_they_are_made(run):
    with pytest.raises(ValueError, match="chains"):
        run(SHORT, chains=0)  # for the imports
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"past the limit of .*lags"):
            run(LONG, lags=1000)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "call",
    [
        lambda: jdss.fit("y", LONG, chains=5000),
        lambda: jdss.fit("y", SHORT, lags=range(10**12)),
        lambda: jdss.fit("y", SHORT, own_lags=10**9),
        lambda: jdss.fit("y", SHORT, horizon=10**30),
        lambda: jdss.compare("y", SHORT, ar_lags=10**9),
        lambda: jdss.fit_process_mode("y", SHORT, max_steps=10**30),
        lambda: jdss.choose_penalty(SHORT["y"], SHORT[["a"]], steps=10**12),
        lambda: jdss.simulate("switching", 10**6, 10**6),
        lambda: jdss.simulate_covariance(240, 10**6),
        lambda: jdss.DLM([[1.0]], 1, 1, 1, 1).draw(SHORT["y"], 10**9),
    ],
)
def test_other_sizes(call):
    with pytest.raises(ValueError, match="past the limit"):
        call()
