"""Every constant of the default method that was set by simulation."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True)
class Tuning:
    # The prior. Small effects are given by their summed variance, over the noise's.
    small_effects: tuple[float, ...] = (0.05, 0.15, 0.5, 1.5, 5.0, 15.0)
    copy_discount: float = 0.75  # m near-copies count as m^(1 - this) in the kinship
    patterns: int = 20  # principal components, and as many independent ones
    features_per_pattern: int = 5  # the least variance of a principal component
    expected_terms: tuple[float, ...] = (4.0, 1.5, 1.0)  # features; patterns that hold all of X; outliers
    faintest_effect: float = 3.0  # the least SD of a slope, in standard errors
    most_terms: int = 20  # outliers to choose from, and other terms beyond those of a stepwise search

    # The sampling
    rank: int = 256  # the size of what stands in for all: reference features, the pool, a GLM's eigenvectors
    negligible: float = 1e-3  # odds
    sweeps: int = 120  # or a quarter of that, if no term comes and goes often
    tries: int = 4  # the most exact fits in one move, outside the linear model
    sampling_error: float = 0.02  # in the probability of a set, at which the chains stop
    most_doublings: int = 3

    # The lists
    least_correlation: float = 0.5  # of a member with the lead
    doubt_per_alpha: float = 3.0  # the most that the signals' chances of holding no effect add up to

    # The table
    models: int = 20  # evenly spaced along the chains
    most_lost: float = 0.5  # the largest correction for what other features have fitted of an effect
    most_latent_share: float = 0.75  # of a logistic or Cox outcome's noise, that further effects may make up
    slope_sd: float = 2.5  # of the prior on a standardised GLM or Cox coefficient, with nothing selected
    slope_sd_per_effect: float = 1.5  # what it gains for each unit of the largest selected coefficient
    largest_effect: float = 5.0  # past this a fit separates the outcome, and more room would only overflow
    permute_tests: bool = True  # no constant, but a switch for benchmarks/error_rates.py

    # The explained share
    surest_latent_share: float = 0.8  # no lower limit passes it, for larger ones all look like separation
    unseen_tail: float = 3.0  # a sample shows only a small part of a heavy tail's kurtosis

    # Groups
    group_bar: float = 8.0  # the chi-squared that a group's neighbour or substitute must reach
    group_rivals: int = 20
    group_shares: tuple[float, ...] = (0.7, 0.1, 0.2)  # of its level: for two components, and for its members

    # Those below serve other methods too, or are compiled into kernels. An instance cannot change them.
    least_group: ClassVar[int] = 5  # of a module, and of a group whose components are tested
    module_correlation: ClassVar[float] = 0.4  # the least, of a member with its module
    neighbour_threshold: ClassVar[float] = 5.0  # in deviance, over log p
    neighbour_candidates: ClassVar[int] = 20  # a feature's closest correlates, and its most neighbours
    samples_per_neighbour: ClassVar[int] = 6
    clipped_at: ClassVar[float] = 3.0  # SDs: where residuals are clipped in the classical variance
    outlier_at: ClassVar[float] = 2.5  # SDs: where a residual counts half as an outlier
    linear_within: ClassVar[float] = 2.5  # mean deviations; past that a permuted residual grows as its root
    same_noise: ClassVar[float] = 1.25  # two fits' mean absolute residuals differ by less through chance

    def least_probability(self, alpha: float) -> float:
        """Of a signal, once it is cut, and of a candidate."""
        return 1 - (self.doubt_per_alpha + 1) * alpha
