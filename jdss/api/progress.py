"""The progress bar, which lives in the engine so that results can show it too."""

from jdss.engine.progress import progress_bar

__all__ = ["progress_bar"]
