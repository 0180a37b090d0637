"""Separation that outliers cannot spoil, and the estimates beneath it."""

from tsbss._methods.robust.location import LocationAndShape, hettmansperger_randles, spatial_median
from tsbss._methods.robust.sign_sobi import esam_sobi, sam_sobi

__all__ = ["LocationAndShape", "esam_sobi", "hettmansperger_randles", "sam_sobi", "spatial_median"]
