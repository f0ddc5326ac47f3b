"""The kinds of model. Each is a folder, which one line here registers.

A folder's `command.py` lists its `COMMANDS`. If its fits are saved, its `result.py` has `from_datatree`,
which returns None for another kind's file.
"""

# Whether each has saved fits.
KINDS = {
    "regression": True,
    "backtests": False,
    "systems": True,
    "static": True,
    "modes": False,
    "studies": False,
}
