"""The estimators, one file for each family, and the steps that families share."""

import importlib
import pkgutil

from tsbss._results.registry import REGISTRY, Method


def registered() -> dict[str, Method]:
    """Every method by name. Importing a family registers its members."""
    for family in pkgutil.iter_modules(__path__, f"{__name__}."):
        importlib.import_module(family.name)
    return dict(REGISTRY)
