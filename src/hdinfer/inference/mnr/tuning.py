"""The default method's constants. `benchmarks/error_rates.py` switches each safeguard off through them."""

from dataclasses import dataclass

from ...results.overall import ALPHA


@dataclass(frozen=True)
class SignalTuning:
    """docs/signals.md names each of these."""

    # The prior
    small_effects: tuple[float, ...] = (
        0.05,
        0.15,
        0.5,
        1.5,
        5.0,
        15.0,
    )  # their summed variance, over the noise's
    copy_discount: float = 0.75  # m near-copies count as m^(1 - this) in the kinship
    patterns: int = 20  # principal components, and as many independent ones
    features_per_pattern: int = 5  # the least variance of a principal component
    expected_terms: tuple[float, ...] = (4.0, 1.5, 1.0)  # features; patterns that hold all of X; outliers
    faintest_effect: float = 3.0  # the least SD of a slope, in standard errors
    most_terms: int = 20  # outliers to choose from, and other terms beyond those of a stepwise search

    # The sampling
    rank: int = 256  # the size of what stands in for all: reference features, the pool, a GLM's eigenvectors
    negligible: float = 1e-3  # odds
    sweeps: int = 60
    tries: int = 4  # the most exact fits in one move, outside the linear model
    sampling_error: float = 0.02  # in the probability of a set, at which the chains stop
    most_doublings: int = 4

    # The lists
    least_correlation: float = 0.5  # of a member with the lead
    doubt_per_alpha: float = 3.0  # the most that the signals' chances of holding no effect add up to

    @property
    def least_probability(self) -> float:
        """Of a signal at the default alpha, once it is cut, and of a candidate."""
        return 1 - (self.doubt_per_alpha + 1) * ALPHA


@dataclass(frozen=True)
class Tuning:
    """docs/default-method.md has the formulas in which these stand."""

    # Tests that rest on a few samples
    permute_tests: bool = True
    permute_selection: bool = True
    slope_sd: float = 2.5  # of the prior on a standardised GLM or Cox coefficient, with nothing selected
    slope_sd_per_effect: float = 1.5  # what it gains for each unit of the largest selected coefficient
    largest_effect: float = 5.0  # past this a fit separates the outcome, and more room would only overflow

    # The dense remainder
    many_features: int = 400
    price_of_few: float = 8.0  # in deviance, for each factor of e by which the features fall short of many
    leading_counts: tuple[int, ...] = (8, 16, 24)  # how many principal components may share an extra variance
    leading_price: float = 4.0  # in deviance: what that variance must gain
    dimensions_per_leading: int = 6
    block_modes: int = 16  # among which a block of near-copies is sought
    near_copy: float = 0.9  # a correlation
    block_sizes: tuple[int, int] = (10, 300)
    rounds: int = 5  # of selecting features and estimating the remainder in turn
    decisive: float = 150.0  # a sparse model this much better than the remainder alone needs no second start
    most_components: int = 20  # that join a GLM or Cox fit
    samples_per_component: int = 12
    strong_component: float = 4.0  # the remainder's variance along it, over the residuals' variance
    inflate: bool = True  # whether the rest of that remainder inflates a feature's variance
    plausible: float = 4.0  # in deviance: the upper end of a 95% interval
    most_latent_share: float = 0.75  # of a logistic or Cox outcome's noise, that omitted effects may make up

    # Doubt about the selection
    kept: float = 0.85  # a feature that keeps more of its chi-squared beside another has little to do with it
    close: float = 12.0  # in deviance: a swap that costs less could be the truth
    most_rivals: int = 2
    refit_without_proxy: bool = True
    safe: float = 4.0  # in prices of entry: a chi-squared this large owes nothing to the search
    cost_per_marginal: float = 4.0  # in samples
    clear: float = 2.5  # in standard errors: an estimate this large gets the whole allowance for the search

    # The explained share
    surest_latent_share: float = 0.8  # no lower limit passes it, for larger ones all look like separation

    # Groups
    group_bar: float = 8.0  # the chi-squared that a group's neighbour or substitute must reach
    group_rivals: int = 20

    signals: SignalTuning = SignalTuning()
