"""Bayesian regression with coefficients that drift and switch on and off."""

from importlib.metadata import version

import lazy_loader

__version__ = version("jdss")
# The names of __init__.pyi load on first use, so that `jdss --help` needs neither JAX nor pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
