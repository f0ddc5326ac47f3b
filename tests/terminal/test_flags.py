"""From flags and configurations to the arguments of `jdss.fit`."""

import inspect
import re
from functools import partial
from pathlib import Path
from typing import Annotated, get_args

import pytest
import typer

import jdss
from jdss.cli.main import main
from jdss.data.design import build_design
from jdss.options import FitOptions
from jdss.priors.registry import PRIORS
from jdss.regression.model import model_part
from jdss.terminal import flags as options
from jdss.terminal.flags import table_command

ROOT = Path(__file__).parents[2]
HEAD = 'data = "table.csv"\ny = "y"\n'
NMIG = HEAD + '[prior]\nname = "nmig"\n'


def parse(*arguments):
    """The response, table, fit options and `out` that a command would receive."""
    received, app = [], typer.Typer()

    @app.command()
    @partial(table_command, FitOptions)
    def command(request, *, out: Annotated[Path, typer.Option()] = Path("results")):
        y, table, given = request.load()
        parts = {
            name: model_part(name, given[name])
            for name in ("prior", "volatility", "errors")
            if isinstance(given.get(name), dict)
        }
        received.extend([y, table, given | parts, out])

    app([str(argument) for argument in arguments], standalone_mode=False)
    return received


@pytest.fixture
def table(tmp_path):
    (tmp_path / "table.csv").write_text('year,y,a,"b, c"\n2001,1,2,3\n2002,2,4,9\n2003,4,7,5\n')
    return tmp_path / "table.csv"


@pytest.fixture
def configured(table):
    def run(text, *flags):
        table.with_name("run.toml").write_text(text, encoding="utf-8")
        return parse(table.with_name("run.toml"), *flags)

    return run


def test_every_option_of_the_api_is_a_flag():
    assert {*options.flags(FitOptions), "y", "X"} == {*inspect.signature(jdss.fit).parameters}
    assert {*options.TABLE, "path"} == {*inspect.signature(jdss.read_table).parameters, "join", "finer"}


def test_the_help_names_every_prior():
    text = get_args(options.flags(FitOptions)["prior"].annotation)[1].help
    assert PRIORS.keys() <= set(re.findall(r"[\w-]+", text))


def test_unset_flags_leave_the_defaults_to_the_api(table):
    assert parse(table, "--y", "y")[2:] == [{}, Path("results")]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--columns", "a, y", "--columns", "b, c"], {"columns": ["a", "y", "b, c"]}),
        (["--lags", "2"], {"lags": 2}),
        (["--lags", "0,4"], {"lags": [0, 4]}),
        (["--lags", "4,"], {"lags": [4]}),
        (["--no-intercept", "--seed", "0"], {"intercept": False, "seed": 0}),
    ],
)
def test_flags(flags, expected, table):
    assert parse(table, "--y", "y", *flags)[2] == expected


def test_codes_reach_the_reader(table, configured):
    assert parse(table, "--y", "y", "--codes", "a=2")[1]["a"].tolist() == [2, 3]
    assert configured(HEAD + "codes = { a = 2 }")[1]["a"].tolist() == [2, 3]


def test_paths_are_relative_to_the_configuration_and_flags_override_it(configured, tmp_path):
    text = HEAD + 'out = "here"\nown-lags = 2\nlags = [4]\nintercept = false\nstart = 2002\nexempt = "a"'
    settings = {"own_lags": 2, "lags": [4], "intercept": False, "start": "2002", "exempt": ["a"]}
    assert configured(text)[2:] == [settings, tmp_path / "here"]
    overridden = configured(text, "--own-lags", 0, "--intercept", "--out", "results")
    assert overridden[2:] == [settings | {"own_lags": 0, "intercept": True}, Path("results")]


def test_hyperparameters_in_a_configuration(configured):
    text = """
        [prior]
        name = "laplace"
        ratio = 0.001
        persistence = { Beta = [20, 1.5] }
        scale = { InverseGamma = { shape = 2, scale = 0.1 } }
        [volatility]
        name = "stochastic"
        level = { Normal = [0, 2] }
        [errors]
        name = "student-t"
        freedom = 5
    """
    assert configured(HEAD + text)[2] == {
        "prior": jdss.SpikeSlab(
            "laplace", ratio=0.001, persistence=jdss.Beta(20, 1.5), scale=jdss.InverseGamma(2, 0.1)
        ),
        "volatility": jdss.StochasticVolatility(level=jdss.Normal(0, 2)),
        "errors": jdss.StudentT(5),
    }
    published = configured(HEAD + '[prior]\nname = "ssvs"\npublished = true\nratio = 0.01')[2]["prior"]
    assert published == jdss.SpikeSlab.published("ssvs", ratio=0.01)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('y = "y"', "the table is not named"),
        (HEAD + "draw = 5", "unknown key 'draw': did you mean 'draws'"),
        (HEAD + "draws = many\n", r"run\.toml.*line 3"),
        (HEAD + 'intercept = "no"', "intercept must be true or false"),
        (HEAD + "chains = 2.5", "chains must be a whole number"),
        (HEAD + "columns = [true]", "columns must be text"),
        (HEAD + "[prior]\nration = 0.1", r"\[prior\]: unknown key 'ration'"),
        (NMIG + "ratio = 2", r"\[prior\]: ratio must be"),
        (NMIG + "persistence = { Betta = [1, 2] }", "not a known distribution"),
        (NMIG + "persistence = { Beta = [1] }", "Beta takes a, b"),
        (NMIG + "persistence = { Beta = 3 }", "Beta takes a, b"),
        (NMIG + "persistence = [1, 2]", "persistence must be"),
        (HEAD + '[prior]\npublished = "yes"', "published must be true or false"),
        (HEAD + '[prior]\nname = "ngar"\npublished = true', "ngar has no published preset"),
        (HEAD + '[errors]\nname = "normal"\nfreedom = 5', "student-t"),
    ],
)
def test_mistakes_in_a_configuration_are_named(text, message, configured):
    with pytest.raises(ValueError, match=message):
        configured(text)


def test_a_formula_from_a_file_or_a_flag_runs_no_code(table, configured, monkeypatch, capsys):
    monkeypatch.chdir(table.parent)
    formula = "y ~ I(a + open('made', 'w').write(''))"
    Path("run.toml").write_text(f'data = "table.csv"\ny = "{formula}"')
    for arguments in (["fit", "run.toml"], ["mode", "table.csv", "--y", formula]):
        assert main(arguments) == 2
        assert "is not allowed in a formula" in capsys.readouterr().err
    assert not Path("made").exists()
    y, data, *_ = configured('data = "table.csv"\ny = "y ~ scale(a) + C(`b, c`)"')
    assert len(build_design(y, data).names) == 4


def test_a_column_with_a_tilde_is_no_formula(table):
    table.write_text("a,~f(b)\n1,2\n3,5\n")
    assert parse(table, "--y", "~f(b)")[0] == "~f(b)"


def test_the_configuration_in_the_manual(manual, tmp_path):
    (example,) = manual.examples("toml", "command-line.md")
    (tmp_path / "run.toml").write_text(example.replace("../data", (ROOT / "data").as_posix()))
    y, table, settings, _ = parse(tmp_path / "run.toml")
    assert y.split()[0] in table
    assert settings["prior"].persistence == jdss.Beta(20, 1.5)
