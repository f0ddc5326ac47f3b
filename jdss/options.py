"""The options that functions share, each declared once: its type, default and help.

From here an option reaches the signatures and docstrings of the functions that take its group, their
commands' flags, and the keys of a configuration. Nothing heavy is imported, so `jdss --help` stays quick.
"""

import inspect
import os
import textwrap
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from typing import Annotated, Any, NamedTuple, TypedDict, cast, get_args, get_type_hints

from jdss.core.checks import nearest

Names = str | Sequence[str]
Lags = int | Sequence[int] | None
Location = str | os.PathLike[str] | None


class Option(NamedTuple):
    default: Any
    placeholder: str  # for the flag's value
    help: str
    kind: Any = None  # its type, which `declared` fills in


class Centring(TypedDict, total=False):
    intercept: Annotated[bool, Option(True, "", "Add an intercept, which may move and is never off.")]


class Sample(Centring, total=False):
    columns: Annotated[Names | None, Option(None, "NAMES", "The predictors to use. Default: all.")]
    exclude: Annotated[Names, Option((), "NAMES", "Predictors to leave out.")]
    start: Annotated[Any, Option(None, "PERIOD", "The first period to fit. Lags may reach back before it.")]
    end: Annotated[Any, Option(None, "PERIOD", "The last period to fit.")]
    missing: Annotated[
        str, Option("refuse", "RULE", "For gaps in predictors: refuse, trim the sample or drop the series.")
    ]


class Layout(Sample, total=False):
    lags: Annotated[
        Lags | Mapping[str, Lags],
        Option(None, "LAGS", "2 for lags 1 and 2 of each predictor, a list such as 0,4, or either by name."),
    ]
    own_lags: Annotated[int, Option(0, "N", "How many lags of the response to add.")]
    horizon: Annotated[int | None, Option(None, "H", "Predict so many periods ahead, directly.")]
    trend: Annotated[bool, Option(False, "", "Add a linear trend, which forecasts carry on.")]
    seasonal: Annotated[
        bool | int, Option(False, "N", "Add dummies for so many seasons, or if true for those of a year.")
    ]


class Units(TypedDict, total=False):
    standardize: Annotated[bool, Option(True, "", "Apply the priors to standardised data.")]


class Selection(Units, total=False):
    prior: Annotated[
        Any,
        Option(
            None,
            "NAME",
            "two-part (the default). Or a spike-and-slab law: nmig, ssvs, laplace, normal-gamma or "
            "laplace-t. Or bayesian-lasso, double-gamma, triple-gamma, dynamic-triple-gamma, "
            "latent-threshold, ngar, spike-slab-process, dynamic-horseshoe or dynamic-horseshoe-levels.",
        ),
    ]
    exempt: Annotated[Names, Option((), "NAMES", "Predictors that are exempt from selection.")]


class Dynamics(Units, total=False):
    volatility: Annotated[Any, Option("stochastic", "NAME", "The noise's variance: stochastic or constant.")]
    errors: Annotated[
        Any, Option("robust", "NAME", "robust, for outliers and autocorrelation; normal; or student-t.")
    ]
    sampler: Annotated[
        str, Option("default", "NAME", "Or gibbs, the published sweep of a spike-and-slab prior.")
    ]


class ModelOptions(Selection, Dynamics, total=False):
    constant: Annotated[Names, Option((), "NAMES", "Predictors whose coefficient never changes.")]


class Budget(TypedDict, total=False):
    max_draws: Annotated[int, Option(20_000, "N", "The cap on a run until converged.")]
    precision: Annotated[
        float, Option(0.015, "ERROR", "The Monte Carlo error that such a run wants of each relevance.")
    ]
    memory: Annotated[float, Option(1.0, "GB", "Gigabytes for stored draws, which are thinned to fit.")]


class Length(Budget, total=False):
    chains: Annotated[int, Option(4, "N", "The number of chains.")]
    warmup: Annotated[int, Option(500, "N", "Sweeps of each chain that tune the sampler and are discarded.")]
    draws: Annotated[
        int | None, Option(None, "N", "Sweeps of each chain after warm-up. Default: until converged.")
    ]


class Running(TypedDict, total=False):
    device: Annotated[str, Option("auto", "NAME", "cpu, gpu, or auto for a GPU where there are many chains.")]
    progress: Annotated[bool, Option(True, "", "Show a progress bar in a terminal or notebook.")]


class RunOptions(Length, Running, total=False):
    seed: Annotated[int, Option(0, "N", "The same seed gives the same result.")]


class Resuming(TypedDict, total=False):
    checkpoint: Annotated[
        Location, Option(None, "PATH", "A file (for a system, a folder) from which the same call resumes.")
    ]


class Posing(Layout, ModelOptions, total=False):
    missing: Annotated[  # type: ignore[misc]
        str, Option("estimate", "RULE", "For gaps in predictors: estimate them, refuse, trim or drop.")
    ]
    family: Annotated[str, Option("gaussian", "NAME", "Or probit, for a response of zeros and ones.")]


class BatchOptions(Posing, Length, Running, total=False): ...


class BacktestOptions(Posing, RunOptions, total=False): ...


class FitOptions(Posing, RunOptions, Resuming, total=False): ...


class ExtendOptions(Budget, Running, Resuming, total=False): ...


class UpdateOptions(Budget, Running, total=False): ...


class ModeOptions(Layout, Selection, total=False): ...


class StaticOptions(Layout, Selection, RunOptions, total=False): ...


class SystemOptions(Sample, ModelOptions, RunOptions, Resuming, total=False):
    drifting_intercept: Annotated[
        bool, Option(False, "", "Let the intercepts move. They can then soak up the shocks.")
    ]


class Identification(TypedDict, total=False):
    signs: Annotated[
        Mapping[str, Mapping[str, Any]] | None,
        Option(None, "", 'Shocks by the signs of their responses, as in {"policy": {"rate": 1, "gdp": -1}}.'),
    ]
    zeros: Annotated[
        Mapping[str, Names] | None,
        Option(
            None, "", 'For those shocks, the series that stay still on impact, as in {"policy": ["gdp"]}.'
        ),
    ]
    horizons: Annotated[
        int | Sequence[int], Option(0, "", "The signs hold from the impact to this step, or at these steps.")
    ]
    seed: Annotated[int, Option(0, "", "For the rotations.")]


class StudyOptions(Centring, Dynamics, Length, Running, total=False):
    designs: Annotated[
        Any,
        Option(
            ("switching",),
            "",
            "Names, or a mapping from labels to names, settings or your own "
            "`make(seed, periods, predictors) -> (y, X, beta)`.",
        ),
    ]
    sizes: Annotated[
        Sequence[Sequence[int]] | None,
        Option(None, "", "Pairs of periods and predictors. Default: each design's own."),
    ]
    priors: Annotated[
        Any,
        Option(
            ("two-part",),
            "",
            "Names, or a mapping from labels to names, objects, settings or your own "
            "`rival(y, X) -> coefficients`.",
        ),
    ]
    replications: Annotated[int, Option(10, "N", "Data sets for each design and size.")]
    seed: Annotated[int, Option(0, "N", "Another value gives other data.")]
    level: Annotated[float, Option(0.9, "P", "The probability of the intervals that are scored.")]
    batch: Annotated[int | None, Option(None, "N", "The replications that a GPU fits together.")]
    out: Annotated[
        Location, Option(None, "DIR", "A folder for results. Cells that are there are not run again.")
    ]
    wait: Annotated[float, Option(600, "SECONDS", "How long a cluster may have no live worker, or inf.")]


class UnknownOption(TypeError, ValueError):
    """A keyword that a function does not take."""


@cache
def declared(group: type) -> dict[str, Option]:
    hints = {name: get_args(hint) for name, hint in get_type_hints(group, include_extras=True).items()}
    return {name: option._replace(kind=kind) for name, (kind, option) in hints.items()}


def defaults(group: type) -> dict[str, Any]:
    return {name: option.default for name, option in declared(group).items()}


def only(group: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """The group's part of these options, with its defaults for those that are absent."""
    return {name: options.get(name, default) for name, default in defaults(group).items()}


def takes[F: Callable](group: type, *, fill: bool = True, **changed: Any) -> Callable[[F], F]:
    """For a function of `**options: Unpack[group]`: refuse other keywords, and `fill` in the defaults.

    `changed` are the defaults that differ for this function. Editors and `help` see every option.
    """
    usual = defaults(group) | changed

    def decorate(function: F) -> F:
        own = inspect.signature(function, annotation_format=Format.FORWARDREF)
        shared = (
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=usual[name], annotation=option.kind
            )
            for name, option in declared(group).items()
        )
        whole = own.replace(parameters=[*list(own.parameters.values())[:-1], *shared])

        @wraps(function)
        def call(*arguments: Any, **given: Any) -> Any:
            for name in given.keys() - whole.parameters.keys():
                hint = nearest(name, whole.parameters, f"it takes {', '.join(whole.parameters)}")
                raise UnknownOption(f"{function.__qualname__} has no option {name!r}: {hint}")
            return function(*arguments, **(usual if fill else {}) | given)

        call.__doc__ = _with_help(inspect.getdoc(function) or "", group)
        vars(call)["__signature__"] = whole
        return cast(F, call)

    return decorate


def _with_help(text: str, group: type) -> str:
    """For the options that the docstring does not describe itself."""
    lines = (f"{name}: {option.help}" for name, option in declared(group).items() if f" {name}: " not in text)
    wrapped = (textwrap.fill(line, 106, initial_indent=" " * 4, subsequent_indent=" " * 8) for line in lines)
    return "\n".join([text, "", "Options:", *wrapped])
