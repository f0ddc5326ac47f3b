"""Write docs/reference.md from the docstrings: python scripts/reference.py."""

import inspect
import re
from annotationlib import Format
from functools import cached_property
from pathlib import Path

import jdss
from jdss.sklearn import DynamicRegressor

INTERNAL = {
    "advice",
    "as_swept",
    "count",
    "index",
    "kept",
    "mixing_law",
    "named",
    "of",
    "process",
    "structure",
}
FOR_PRIORS = {"build", "resolved", "suited", "tamed"}


def call(name, value):
    """With defaults, and without types."""
    parameters = inspect.signature(value, annotation_format=Format.FORWARDREF).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"])
    return re.sub(r"<function (\w+) at \w+>", r"\1", f"{name}{bare}")


def prose(text):
    """A docstring's sections as lists, and its paragraphs on one line each."""
    text = re.sub(r"\n {8}", " ", text or "")
    text = re.sub(r"^ {4}(\*{0,2}\w+): ", r"- `\1`: ", text, flags=re.M)
    text = re.sub(r"^(Args|Options|Attributes|Returns|Raises):\n *", r"*\1*\n\n", text, flags=re.M)
    return re.sub(r"(?<=\S)\n *(?=[^\s-])", " ", text)


def members(kind):
    for name, member in inspect.getmembers_static(kind):
        is_value = isinstance(member, property | cached_property)
        hidden = name.startswith("_") or name in INTERNAL or (name in FOR_PRIORS and kind is not jdss.Prior)
        if not hidden and (is_value or inspect.isroutine(member)):
            member = getattr(kind, name)
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            if getattr(function, "__module__", "").startswith("jdss"):
                owners = (vars(base).get(name) for base in kind.__mro__)
                text = next(
                    filter(None, (getattr(owner, "__func__", owner).__doc__ for owner in owners if owner)), ""
                )
                summary = prose(inspect.cleandoc(text)).partition("\n")[0]
                yield f"- `{name if is_value else call(name, member)}`" + f": {summary}" * bool(summary)


def entry(name, value):
    is_class = isinstance(value, type)
    made_by_users = not is_class or (hasattr(value, "__post_init__") and not hasattr(value, "save"))
    parts = [f"### {name}", f"`{call(name, value)}`" if made_by_users else "", prose(inspect.getdoc(value))]
    return "\n\n".join(filter(None, [*parts, "\n".join(members(value)) if is_class else ""]))


def page():
    public = {name: getattr(jdss, name) for name in jdss.__all__ if name != "testing"}
    public |= {
        f"testing.{name}": getattr(jdss.testing, name)
        for name in ("check_sampler", "minimum_ess", "departures")
    }
    public["sklearn.DynamicRegressor"] = DynamicRegressor
    parts = [
        "# Reference",
        "Every public name of `jdss`. `python scripts/reference.py` makes this page from the docstrings.",
    ]
    for title, classes in ("Functions", False), ("Classes", True):
        parts += [f"## {title}", *(entry(n, v) for n, v in public.items() if isinstance(v, type) == classes)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs" / "reference.md").write_text(page(), encoding="utf-8")
