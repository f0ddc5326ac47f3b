"""What editors, type checkers and readers of `help` see."""

import inspect
import re
import subprocess
import sys
from annotationlib import Format, get_annotations
from pathlib import Path

import pytest

import jdss
from jdss import options

ROOT = Path(__file__).parents[1]
PUBLIC = {name: getattr(jdss, name) for name in jdss.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if callable(value) and not isinstance(value, type)}
METHODS = {
    f"{name}.{method}": value
    for name, kind in PUBLIC.items()
    if isinstance(kind, type)
    for method, value in inspect.getmembers(kind, inspect.isfunction)
    if not method.startswith("_") and inspect.getdoc(value)
}
WITH_OPTIONS = "fit", "fit_batch", "fit_static", "fit_covariance", "fit_var", "fit_process_mode", "backtest"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_no_option_hides_in_kwargs(name):
    parameters = inspect.signature(FUNCTIONS[name], annotation_format=Format.FORWARDREF).parameters.values()
    assert [p.name for p in parameters if p.kind is p.VAR_KEYWORD] == []


@pytest.mark.parametrize("name", [*WITH_OPTIONS, "compare", "prepare", "study"])
def test_a_misspelt_option_gets_a_suggestion_from_the_function_that_was_called(name):
    with pytest.raises(TypeError, match=f"^{name} has no option 'standardise': did you mean 'standardize'"):
        FUNCTIONS[name](None, standardise=False)


def test_help_describes_every_option_with_the_functions_own_default():
    assert all(f" {name}: " in jdss.fit.__doc__ for name in options.declared(options.FitOptions))
    precisions = [inspect.signature(f).parameters["precision"].default for f in (jdss.fit, jdss.backtest)]
    assert precisions == [0.015, 0.1]


def test_every_class_that_is_returned_is_exported():
    own = {
        name
        for path in ROOT.glob("jdss/**/*.py")
        for name in re.findall(r"^class (\w+)", path.read_text("utf-8"), re.M)
    }
    returned = {
        word
        for function in (FUNCTIONS | METHODS).values()
        for word in re.findall(
            r"\w+", get_annotations(inspect.unwrap(function), format=Format.STRING).get("return", "")
        )
        if function.__name__ not in ("build", "suited", "structure")  # for the engine
    }
    assert {"Fit", "Comparison", "ImpulseResponses"} < returned
    assert returned & own - PUBLIC.keys() == set()


@pytest.mark.parametrize("kind", [jdss.StaticFit, jdss.ConjugateFit, jdss.CovarianceFit, jdss.VarFit])
def test_the_kinds_of_fit_share_their_names(kind):
    only_one_dynamic_response = {"effects", "outliers", "volatility", "spread", "update", "sensitivity"}
    only_one_dynamic_response |= {"derive", "change", "residuals", "residual_checks"}
    internal = {"kept", "as_swept", "ending", "verdict", "predictors"}
    names = {name for name in dir(jdss.Fit) if not name.startswith("_")}
    assert names - only_one_dynamic_response - internal - set(dir(kind)) == set()


def test_the_reference_is_that_of_the_docstrings(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    from reference import page

    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == page(), "run python scripts/reference.py"


@pytest.mark.slow
def test_mypy_sees_the_names_and_the_options(tmp_path):
    pytest.importorskip("mypy")
    lines = "import jdss", "jdss.fitt(1)", "jdss.fit(1, chain=2)", "jdss.fit_var(1, draws='9')"
    (tmp_path / "use.py").write_text("\n".join([*lines, "n: int = jdss.fit(1, draws=9).extend(seed=1)"]))
    command = [sys.executable, "-m", "mypy", str(tmp_path / "use.py")]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    for expected in (
        'no attribute "fitt"',
        'did you mean "chains"',
        'Argument "draws"',
        '"seed"',
        'has type "Fit"',
    ):
        assert expected in said
