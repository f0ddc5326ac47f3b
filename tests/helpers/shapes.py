"""What jaxtyping applies under pytest. It enforces the shapes in annotations, and nothing else."""

import inspect
from annotationlib import Format
from functools import wraps

import jax
import numpy as np
from jaxtyping import AbstractArray, Shaped


def checked(function):
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    hints = {name: p.annotation for name, p in signature.parameters.items()} | {
        "return": signature.return_annotation
    }
    shapes = {
        name: Shaped[np.ndarray, hint.dim_str]
        for name, hint in hints.items()
        if isinstance(hint, type) and issubclass(hint, AbstractArray) and hint.dim_str
    }

    def check(name, value):
        if name in shapes and not isinstance(np.broadcast_to(0, jax.numpy.shape(value)), shapes[name]):
            raise TypeError(f"{name} has the shape {np.shape(value)}, not {hints[name].dim_str!r}")
        return value

    @wraps(function)
    def call(*arguments, **options):
        for name, value in signature.bind(*arguments, **options).arguments.items():
            check(name, value)
        return check("return", function(*arguments, **options))

    return call if shapes else function
