"""`jdss fit`."""

from functools import partial
from pathlib import Path
from typing import Any

from jdss.options import FitOptions
from jdss.terminal.fitting import conclude, fit_and_write
from jdss.terminal.flags import Level, Out, table_command
from jdss.terminal.request import Request


@partial(table_command, FitOptions)
def fit(request: Request, *, out: Out = Path("results"), level: Level = 0.9) -> None:
    """Fit a regression to a table, and write coefficients.csv, fit.nc and report.html."""
    from jdss.regression import api
    from jdss.regression.model import check_size

    result = fit_and_write(request, out, level, lambda y, table, rest: api.fit(y, table, **rest), check_size)
    conclude_run(out, result)


def conclude_run(out: Path, result: Any) -> None:
    from jdss.regression.report import findings

    converged = f"Converged, with {result.settings['sweeps']:,} sweeps a chain." if result.converged else None
    conclude(out, result, findings(result), converged)


COMMANDS = [fit]
