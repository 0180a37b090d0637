"""What separation is compared with: PCA, factor analysis, probabilistic ICA and NMF."""

from tsbss._methods.baselines.factors import factor_analysis
from tsbss._methods.baselines.non_negative import nmf
from tsbss._methods.baselines.principal import pca
from tsbss._methods.baselines.probabilistic import pica

__all__ = ["factor_analysis", "nmf", "pca", "pica"]
