"""A fit's method for grouping its components into subspaces."""

from collections.abc import Sequence

from tsbss._core.options import check_number
from tsbss._inference.grouping import Grouping, group
from tsbss._numerics.joint_metrics import subspace_sizes
from tsbss._numerics.threads import threads_for
from tsbss._results.estimated import Estimated


class GroupingQuestions(Estimated):
    """Are the components independent, or do they depend on each other in groups?"""

    def subspaces(self, sizes: Sequence[int] | None = None, *, alpha: float = 0.05) -> Grouping:
        """Group the components that are large at the same times, as in a subspace of `tsbss.isa`.

        Dependence is the correlation of the ranks of the absolute values, each less its linear
        regression on its own component. The test allows for autocorrelation and volatility
        clustering by Bartlett's formula over 2√T lags. Other kinds of dependence go unseen.

        Parameters
        ----------
        sizes : list of int, optional
            The number of components in each subspace. By default the subspaces are the groups that
            significantly dependent pairs connect.
        alpha : float
            The level of those tests, shared among all pairs.

        Examples
        --------
        >>> import tsbss
        >>> sample = tsbss.simulate.multiset_mixture([3, 2, 1], n=5000, rng=1)
        >>> tsbss.fastica(sample.x[0]).subspaces().sizes
        [3, 2, 1]
        """
        sources, alpha = self._shown_sources, check_number("alpha", alpha, 0, 1)
        table = None if sizes is None else subspace_sizes(sizes, 1, "sizes")
        if table is not None and table.sum() != sources.p:
            raise ValueError(f"sizes must add up to the {sources.p} components; got {sizes!r}.")
        with threads_for(sources.values.size):
            return group(sources, self.labels, table, alpha)
