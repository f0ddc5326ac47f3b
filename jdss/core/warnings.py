"""The warnings that jdss gives."""

import os
import warnings
from pathlib import Path

_PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"


class ConvergenceWarning(UserWarning):
    """A run ended before its chains agreed, or an optimiser before it reached its tolerance."""


class FewDrawsWarning(UserWarning):
    """Too few draws support a ratio of probabilities."""


class StudyWarning(UserWarning):
    """A study's stored cells differ from those asked for, it lacks workers, or some of its cells failed."""


def warn(message: str, category: type[Warning]) -> None:
    """At the line of the user's call."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE,))
