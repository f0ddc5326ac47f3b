"""Axes for series that are growth rates."""

from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter

from jdss.data.units import Units


def scale_axis(axis: Axis, units: Units, name: Any) -> None:
    """Mark an axis that is in the units of the series `name` in percent, if that series is a rate."""
    if units.is_rate(name):
        axis.set_major_formatter(
            FuncFormatter(lambda value, _: f"{100 * round(value, 12):g}%".replace("-", "−"))
        )
