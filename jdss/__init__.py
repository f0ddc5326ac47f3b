"""Bayesian regression with coefficients that drift and switch on and off."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `jdss --help` needs neither JAX nor pandas.
_EXPORTS = {
    "jdss.api.backtesting": ("backtest", "compare"),
    "jdss.api.batch": ("fit_batch",),
    "jdss.api.dlm": ("DLM",),
    "jdss.api.fitting": ("fit", "prepare"),
    "jdss.api.modes": ("lasso", "lasso_path", "ridge"),
    "jdss.api.penalties": ("choose_penalty",),
    "jdss.api.prior_modes": ("posterior_mode",),
    "jdss.api.process_mode": ("process_mode",),
    "jdss.api.process_mode_fit": ("fit_process_mode",),
    "jdss.api.simulation": ("simulate", "simulate_covariance"),
    "jdss.api.static": ("fit_static",),
    "jdss.api.systems": ("fit_covariance", "fit_var"),
    "jdss.base.warnings": ("ConvergenceWarning", "FewDrawsWarning"),
    "jdss.data.tables": ("read_table",),
    "jdss.distributions.families": ("Beta", "Drift", "Gamma", "InverseGamma", "Normal"),
    "jdss.engine.step": ("as_algorithm", "gibbs_step", "initial_state"),
    "jdss.priors.double_gamma": ("DoubleGamma",),
    "jdss.priors.horseshoe": ("DynamicHorseshoe",),
    "jdss.priors.ngar": ("NGAR",),
    "jdss.priors.process": ("SpikeSlabProcess",),
    "jdss.priors.spike_slab.spec": ("SpikeSlab",),
    "jdss.priors.static.spec": ("Conjugate", "Shrinkage", "StaticSpikeSlab"),
    "jdss.priors.threshold": ("LatentThreshold",),
    "jdss.priors.two_part.spec": ("TwoPart",),
    "jdss.results.covariance": ("CovarianceFit",),
    "jdss.results.fit": ("Fit",),
    "jdss.results.forecast": ("Forecast",),
    "jdss.results.static_fit": ("ConjugateFit", "StaticFit"),
    "jdss.results.static_plots": ("plot_priors",),
    "jdss.results.storage": ("load",),
    "jdss.results.var": ("VarFit",),
    "jdss.studies.result": ("Study",),
    "jdss.studies.run": ("StudyWarning", "study"),
    "jdss.volatility.spec": ("ConstantVolatility", "RobustErrors", "StochasticVolatility", "StudentT"),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("jdss")
    if name not in _HOMES:
        raise AttributeError(f"module 'jdss' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
