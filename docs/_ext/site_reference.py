"""The API reference: every public name, on the page of the topic that its module belongs to."""

import inspect
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import tsbss

# A topic takes the modules that have one of these words in their path; the first topic wins.
TOPICS = {
    "Simulation and studies": "simulate study",
    "The fit": "fit catalogue",
    "Autocorrelation": "second_order efficient weighted averaged online",
    "Outliers": "robust",
    "Volatility and forecasts": "volatility fourth_order portmanteau forecast",
    "Independent components": "jade fastica likelihood reference",
    "Change over time": "nonstationary time_varying stationary",
    "Tensors and images": "tensor images image",
    "Several data sets": "subspaces multiset grouping canonical partial_least_squares group",
    "Supervised methods": "supervised spatial_filters",
    "Echoes and too few channels": "convolutive underdetermined mixing_only",
    "Baselines": "baselines noisy non_negative",
    "Building blocks": "building_blocks scatters",
    "Standard errors and limits": "covariance limits bounds alphas separability stability",
    "Signal dimension": "dimension hypothesis ladle model_order",
    "Performance measures": "metrics joint_metrics",
    "Data and files": "datasets _files _saving saving",
    "Other libraries": "sklearn mne",
    "Teaching plots": "teaching",
    "Summaries and warnings": "summary errors",
}


def public(module: ModuleType = tsbss) -> dict[str, Any]:
    """Each public function and class, by the name under which users reach it."""
    found = {}
    for name in getattr(module, "__all__", None) or dir(module):
        thing = getattr(module, name)
        if inspect.ismodule(thing) and module is tsbss:
            found |= public(thing)
        elif not name.startswith("_") and getattr(thing, "__module__", "").startswith("tsbss"):
            found[f"{module.__name__}.{name}"] = thing
    return found


def topic(thing: Any) -> str:
    for title, words in TOPICS.items():
        if set(words.split()) & set(thing.__module__.split(".")):
            return title
    raise LookupError(f"Enter {thing.__module__} in TOPICS, in docs/_ext/site_reference.py.")


def is_made_by_users(thing: Any) -> bool:
    """A function, or a class that is not only the result of one."""
    if not inspect.isclass(thing):
        return True
    made_for_them = hasattr(thing, "__dataclass_fields__") or issubclass(thing, (Warning, tuple))
    return not (made_for_them or inspect.isabstract(thing)) or "Parameters\n" in thing.__doc__


def _entry(name: str, thing: Any) -> str:
    module, _, short = name.rpartition(".")
    kind = "class" if inspect.isclass(thing) else "function"
    lines = [f".. currentmodule:: {module}", "", f".. auto{kind}:: {short}"]
    if kind == "class":
        foreign = [base.__name__ for base in thing.__mro__ if "tsbss" not in base.__module__]
        lines += ["   :members:", "   :undoc-members:"]
        lines += [f"   :inherited-members: {', '.join(foreign)}"]
    return "\n".join(lines)


def pages() -> Iterator[tuple[str, str]]:
    """The name and the text of each page."""
    everything = public()
    index = ["API reference\n============="]
    files = []
    for title in sorted(TOPICS, key=lambda title: title == "Simulation and studies"):
        names = [name for name, thing in everything.items() if topic(thing) == title]
        names.sort(key=lambda name: inspect.isclass(everything[name]))
        rows = "".join(f"\n   {name.removeprefix('tsbss.')}" for name in names)
        table = f".. currentmodule:: tsbss\n\n.. autosummary::\n   :signatures: none\n{rows}"
        index += [f"{title}\n{'-' * len(title)}", table]
        entries = [_entry(name, everything[name]) for name in names]
        files.append(title.lower().replace(" ", "-"))
        yield files[-1], "\n\n".join([f"{title}\n{'=' * len(title)}", table, *entries]) + "\n"
    index.append(".. toctree::\n   :hidden:\n" + "".join(f"\n   {file}" for file in files))
    yield "index", "\n\n".join(index) + "\n"


def _hide_constructor(_: Any, what: str, name: str, thing: Any, *rest: Any) -> Any:
    is_result = what == "class" and not (is_made_by_users(thing) or issubclass(thing, Warning))
    return ("", None) if is_result else None


def _prepare(_: Any, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """Keep the bars and stars of formulas from being read as markup, and link to the result."""
    in_example = False
    for number, line in enumerate(lines):
        in_example = line.lstrip().startswith(">>>") or (in_example and bool(line.strip()))
        if not in_example and not line.startswith("*"):
            lines[number] = re.sub(r"(`[^`]*`)|[|*]", lambda m: m[1] or "\\" + m[0], line)
            lines[number] = re.sub(r"(?<![\w`])`\.\w[^`]*`", r"`\g<0>`", lines[number])  # no link
    if what in ("function", "method") and "Returns" not in lines:
        result = inspect.signature(thing).return_annotation
        for known, candidate in public().items():
            if result is candidate or result == candidate.__name__:
                lines += ["", "Returns", "-------", f":class:`~{known}`", ""]


def setup(app: Any) -> dict[str, bool]:
    app.connect("autodoc-process-signature", _hide_constructor, priority=100)
    app.connect("autodoc-process-docstring", _prepare, priority=100)
    return {"parallel_read_safe": True}
