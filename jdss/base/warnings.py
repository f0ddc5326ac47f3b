"""The warnings that jdss gives."""


class ConvergenceWarning(UserWarning):
    """A run ended before its chains agreed, or an optimiser before it reached its tolerance."""


class FewDrawsWarning(UserWarning):
    """Too few draws support a ratio of probabilities."""
