"""Outputs that have no seal or record, known by their content.

The first jdss wrote only these, and a table loses its record when it is copied alone. An edit that keeps the
exact layout cannot be seen.
"""

import re
from pathlib import Path

HDF5, PNG, HTML = b"\x89HDF\r\n\x1a\n", b"\x89PNG\r\n\x1a\n", b"<!DOCTYPE html>"
PNG_END = b"\0\0\0\0IEND\xaeB`\x82"

_LAST_UNSEALED_FORMAT = 2
_PAGE = re.compile(
    rb'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n<meta name="viewport"[^>]*>\n'
    rb"<title>[^<]*</title>\n<style>\nbody { font: 16px/1.5 system-ui, sans-serif; color: #1f2937;"
    rb".*</body>\n</html>\n?",
    re.DOTALL,
)
# 1,170 pixels wide at 130 an inch. zlib's header shows compression level 3, where `savefig` would use 6.
_PLOT = re.compile(
    rb".{12}IHDR\0\0\x04\x92.{17}tEXtSoftware\0Matplotlib.{,90}pHYs\0\0\x13\xfe.{13}IDAT\x78\x5e", re.DOTALL
)
_CELL = re.compile(r"[0-9a-f]{24}\.json")  # of a study, named by the digest of its settings
_FIELD = rb'(?:"(?:[^"]|"")*+"|[-+.\de]++|-?inf|nan|true|false|)'

_BAND = "mean sd lower upper"
_SCORES = "log_score crps pit squared_error"
_COVARIANCE = (
    "time series other covariance covariance_lower covariance_upper "
    "correlation correlation_lower correlation_upper"
)
_STUDY = (
    "coverage coverage_all selection_accuracy true_positive_rate false_discovery_rate noise_sd ess rhat "
    "converged sweeps seconds cpu_seconds"
)
_COLUMNS = {
    "coefficients.csv": [f"{labels} predictor {_BAND} inclusion" for labels in ("", "time", "series time")],
    "forecast.csv": [f"time {_BAND}", f"time {_BAND} actual {_SCORES}", f"series time {_BAND}"],
    "forecast-scores.csv": ["time log_score"],
    "forecast-covariance.csv": [_COVARIANCE],
    "covariance.csv": [_COVARIANCE],
    "explosive.csv": ["time explosive"],
    "responses.csv": ["time step series shock median lower upper"],
    "mode.csv": ["predictor mode", "predictor mode penalty"],
    "path.csv": ["penalty predictor mode"],
    "paths.csv": ["time predictor mode inclusion"],
    "scores.csv": [f"model time actual {_BAND} {_SCORES} converged sweeps"],
    "comparison.csv": [
        "model periods log_score crps rmse coverage converged "
        "dm_log_score p_log_score dm_crps p_crps dm_squared_error p_squared_error"
    ],
    "study.csv": [f"design periods predictors prior replication seed squared_error {_STUDY} failure"],
    "summary.csv": [
        f"design periods predictors prior finished failed squared_error squared_error_se {_STUDY}"
    ],
}


def beginning(path: Path) -> bytes:
    """Enough to tell the format."""
    with path.open("rb") as file:
        return file.read(len(HTML))


def looks_like_output(path: Path) -> bool:
    start = beginning(path)
    if start.startswith(HDF5):
        return _is_fit(path)
    if start.startswith(PNG):
        content = path.read_bytes()
        return bool(_PLOT.match(content)) and content.endswith(PNG_END)
    if start.startswith(HTML):
        return bool(_PAGE.fullmatch(as_text(path)))
    if start.startswith(b'"'):
        return any(_is_table(as_text(path), names.split()) for names in _COLUMNS.get(path.name, ()))
    return bool(_CELL.fullmatch(path.name))


def as_text(path: Path) -> bytes:
    """The same on Windows, and after git has changed the line endings."""
    return path.read_bytes().replace(b"\r\n", b"\n")


def _is_fit(path: Path) -> bool:
    import h5py

    try:
        with h5py.File(path, "r") as file:
            return 1 <= file.attrs["jdss_format_version"].item() <= _LAST_UNSEALED_FORMAT
    except OSError, AttributeError, KeyError, TypeError, ValueError:
        return False


def _is_table(content: bytes, columns: list[str]) -> bool:
    """jdss quotes all text and no numbers, which a spreadsheet does not keep to."""
    header = ",".join(f'"{name}"' for name in columns).encode()
    return bool(re.fullmatch(rb"%b\n(?:%b\n)*+" % (header, b",".join([_FIELD] * len(columns))), content))
