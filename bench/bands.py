"""Error and coverage of the default fit over many data sets: python bench/bands.py PREDICTORS DATA-SETS.

The design is the switching one at T = 240. Coverage is of 90% bands, where a coefficient is at least 0.25.
"""

import sys

import numpy as np
import pandas as pd
from common import print_machine, switching

import jdss

predictors, count = map(int, sys.argv[1:])


def scores(seed):
    y, X, beta = switching(seed, 240, predictors)
    fit = jdss.fit(y, X, intercept=False, seed=seed, progress=False)
    lower, upper = map(np.asarray, fit.interval(0.9))
    return {
        "error": ((fit.coef.to_numpy() - beta) ** 2).sum(),
        "coverage": ((lower <= beta) & (beta <= upper))[np.abs(beta) >= 0.25].mean(),
        "converged": float(fit.converged),
    }


print_machine()
print(pd.DataFrame(map(scores, range(201, 201 + count))).agg(["mean", "sem", "min", "max"]).round(2))
