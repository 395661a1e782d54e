"""What each method did, in sentences that follow from its options."""

from collections.abc import Callable, Iterator, Sequence

from ..results.analysis import Analysis

_MNR = "Markov neighborhood regression (Liang, Xue and Jia 2020)"
_GRAPHS = {
    "greedy": "found by hdinfer's forward selection on partial correlations",
    "psi": "found by psi-learning (Liang et al. 2015)",
    "nodewise": "found by nodewise lasso regression (Meinshausen and Bühlmann 2006)",
    "glasso": "found by the graphical lasso (Friedman et al. 2008)",
    "correlation": "the most correlated features",
    "window": "the adjacent features in the input's order",
    "given": "taken from a graph that we supplied",
}
_SELECTORS = {
    "stepwise": "hdinfer's stepwise search under the extended BIC (Chen and Chen 2008)",
    "stepwise, linear": "hdinfer's stepwise search on the marginal likelihood",
    "pooled": "the Bayesian regression, which started from a stepwise search",
    "lasso": "the lasso (Tibshirani 1996)",
    "elastic_net": "the elastic net (Zou and Hastie 2005)",
    "ridge": "ridge regression",
    "scad": "SCAD-penalised regression (Fan and Li 2001)",
    "mcp": "regression with the minimax concave penalty (Zhang 2010)",
    "scaled_lasso": "the scaled lasso (Sun and Zhang 2012)",
    "sis": "sure independence screening (Fan and Lv 2008)",
    "isis": "iterative sure independence screening (Fan and Lv 2008)",
    "reciprocal_lasso": "the reciprocal lasso",
    "bayesian_subset": "Bayesian subset modeling",
    "split_and_merge": "Bayesian split-and-merge selection",
    "stability": "stability selection (Meinshausen and Bühlmann 2010)",
    "given": "us, outside this analysis",
}
_LASSOS = {
    "cv": "a lasso (Tibshirani 1996) tuned by cross-validation",
    "cv-1se": "a lasso (Tibshirani 1996) tuned by cross-validation with the one-standard-error rule",
    "relaxed": "a cross-validated lasso (Tibshirani 1996) that, in a step of hdinfer's own, hardly "
    "penalised the likely features of a Bayesian sparse regression",
    "scaled": "the scaled lasso (Sun and Zhang 2012)",
    "given": "coefficients that we supplied",
}
_NODEWISE = {
    "relaxed": "nodewise lassos, whose cross-validated penalty was lowered by Zhang and Zhang's rule and "
    "which, in a step of hdinfer's own, were made orthogonal to their clear neighbours",
    "zhang-zhang": "nodewise lassos, whose cross-validated penalty was lowered by Zhang and Zhang's rule",
    "cv": "nodewise lassos with one cross-validated penalty",
    "javanmard-montanari": "scores of least variance under a bias bound (Javanmard and Montanari 2014)",
    0: "least-squares regressions of each feature on the others",
}
_STEPS = {
    "unequal noise": "Samples were weighted by the size of the noise in their recorded groups.",
    "random intercept": "Each cluster had a random intercept.",
    "pooled": "Each regression was pooled over a sample of the posterior's models by Rubin's rules (Rubin "
    "1987), with a correction for missing information (Louis 1982).",
    "background": "The fits allowed for the background: its many small effects were a random effect, and its "
    "patterns were covariates.",
    "attenuated": "Estimates and intervals allowed for the shrinkage that omitted effects cause.",
}
_LARGER = "the larger of the model-based and the sandwich estimate"
_PERMUTED = (
    "Each small p-value was raised to that of a permutation test, if that was larger, with the tail from a "
    "saddlepoint approximation (Barndorff-Nielsen 1986)."
)


def describe(result: Analysis) -> Iterator[str]:
    return _WORDINGS.get(result.done.method, _plain)(result)


def _plain(result: Analysis) -> Iterator[str]:
    settings = ", ".join(f"{name} = {value}" for name, value in result.options.items())
    yield f"The method was {result.method}, with {settings or 'its default settings'}."


def _mnr(result: Analysis) -> Iterator[str]:
    graph, selector = result.options["graph"], result.options["selector"]
    if selector == "stepwise" and result.study.family.linear:
        selector = "stepwise, linear"
    selector = "pooled" if "pooled" in result.done.steps else selector
    yield (
        f"Each feature's effect given all the others was estimated by {_MNR}: a small regression on that "
        "feature, its neighbours among the features, and a set selected for the outcome."
    )
    yield (
        f"Neighbours were {_GRAPHS.get(graph, f'found by the {graph} method')}, and the set was selected by "
        f"{_SELECTORS.get(selector, 'the ' + selector.replace('_', ' ') + ' method')}."
    )
    yield from _subset_errors(result, _steps(result))


def _steps(result: Analysis) -> list[str]:
    return [words for step, words in _STEPS.items() if step in result.done.steps]


def _screening(result: Analysis) -> Iterator[str]:
    options = result.options
    found = (
        "the features of a Bayesian sparse regression"
        if options["errors"] == "robust"
        else "a stepwise selection"
    )
    screened = [] if options["published"] else [found]
    if "selection_size" in options:
        screened.append(f"the {options['selection_size']} features most associated with the outcome")
    yield (
        f"We used the screening form of {_MNR}, which adjusts each feature for its "
        f"{options['size']} closest correlates and for {' and '.join(screened)}."
    )
    if result.tests:
        yield "Only screened features were tested, while the adjustment counted every feature."
    yield from _subset_errors(result, _steps(result))


def _subset_errors(result: Analysis, steps: Sequence[str] = ()) -> Iterator[str]:
    """With the method's other `steps` that are no part of its source."""
    errors = result.done.errors
    assert errors is not None
    if steps or errors.robust:
        yield "The following safeguards are hdinfer's additions to the published method."
    yield from steps
    if errors.prior:
        yield "Each standardised coefficient had a wide normal prior, which keeps estimates finite."
    if errors.firth:
        yield "Logistic fits used Firth's penalty (Firth 1993), with likelihood-ratio tests and intervals."
    elif errors.ratio:
        yield "Tests and intervals came from the conditional likelihood's ratio."
    if errors.robust:
        yield _PERMUTED
    if errors.shrunk:
        yield f"The {errors.family.regression} estimates were shrunk for their small-sample bias."
    if errors.clustered:
        yield (
            f"The samples formed {result.study.clusters:,} clusters, and each standard error was the larger "
            "of the model-based and the cluster-robust estimate, with a small-sample correction."
        )
    elif errors.sandwich and not errors.robust:
        yield "Each standard error was the plain sandwich estimate."
    elif errors.sandwich:
        spread = ", allowing for overdispersion" if errors.family.counts else ""
        source = "Lin and Wei 1989" if errors.family.survival else "MacKinnon and White 1985"
        yield f"Each standard error was {_LARGER} ({source}){spread}."
    elif not errors.robust:
        yield f"Errors were model-based, with {'t' if errors.student else 'Wald'} tests."


def _lasso(tuning: str | float) -> str:
    return _LASSOS.get(str(tuning), f"a lasso with the penalty {tuning} on standardised data")


def _corrections(result: Analysis) -> Iterator[str]:
    options = result.options
    if options["initial"] == "relaxed" and options.get("bias") != "published":
        yield "The correction was made orthogonal to the hardly penalised features."
    if options["df_adjustment"]:
        yield "The correction was adjusted for the lasso's degrees of freedom (Bellec and Zhang 2022)."
    if "sigma" in options:
        yield f"The noise's standard deviation was set to {options['sigma']:g}."
    kinds = {"robust": _LARGER, "classical": "the model-based estimate", "sandwich": "the sandwich estimate"}
    yield f"Each standard error was {kinds[options['errors']]}."
    if options["errors"] == "robust" and "bootstrap" not in options:
        yield _PERMUTED


def _desparsified(result: Analysis) -> Iterator[str]:
    options = result.options
    nodewise = _NODEWISE.get(options["nodewise"], f"nodewise lassos with the penalty {options['nodewise']}")
    yield (
        "We used the desparsified lasso (Zhang and Zhang 2014; van de Geer et al. 2014), starting from "
        f"{_lasso(options['initial'])} and correcting the bias with {nodewise}."
    )
    yield from _corrections(result)
    if "bootstrap" in options:
        yield (
            f"Inference came from {options['draws']:,} draws of the {options['bootstrap']} bootstrap "
            f"(Dezeure et al. 2017), with the penalty {'tuned anew' if options['retune'] else 'held fixed'}."
        )
    if options.get("simultaneous"):
        yield "The intervals hold for all the tested features together."


def _ridge(result: Analysis) -> Iterator[str]:
    options = result.options
    scaled = ", scaled with the noise level" if options["bias"] == "scaled" else ""
    yield (
        f"We used ridge projection (Bühlmann 2013) with the penalty {options['penalty']:g}, corrected by "
        f"{_lasso(options['initial'])}. Tests and intervals allow for a bound on the remaining bias{scaled}."
    )
    yield from _corrections(result)


def _splitting(result: Analysis) -> Iterator[str]:
    options = result.options
    rule = f"at their {options['quantile']:g} quantile" if "quantile" in options else "over their quantiles"
    yield (
        f"We used multi sample splitting (Meinshausen et al. 2009): in each of {options['splits']} random "
        f"splits, {_lasso(options['tuning'])} selected features on one half of the samples, and a "
        f"small regression tested them on the other. The p-values were aggregated {rule}, and "
        "adjusted for multiple testing by the method's own rule."
    )
    if options["twins"]:
        yield "Each regression also held the selected features' close correlates."
    if options["errors"] == "robust" and not result.study.family.linear:
        yield "In a step of hdinfer's own, each also held what a stepwise search found in all the samples."
    yield from _subset_errors(result)


def _bootstrap(result: Analysis) -> Iterator[str]:
    options = result.options
    draws, penalty = f"{options['draws']:,} draws of the {options['bootstrap']} bootstrap", options["penalty"]
    if options["estimator"] == "partial-ridge":
        yield (
            f"We selected features by {_lasso(penalty)}, and refitted them beside a partial ridge for the "
            "others (Liu, Xu and Li 2020), from which hdinfer exempts each feature in its own estimate."
        )
        yield f"Each standard error came from {draws}, unless the model-based or sandwich one was larger."
        yield _PERMUTED
        return
    if options["estimator"] == "lasso":
        yield (
            f"We fitted {_lasso(penalty)}, and took {draws} around its thresholded fit "
            "(Chatterjee and Lahiri 2011)."
        )
    else:
        tuned = "tuned by generalised cross-validation" if penalty == "cv" else f"with the penalty {penalty}"
        yield f"We fitted a ridge regression {tuned}, and took {draws} around it."
    yield "The estimates are penalised, and so biased towards zero."


_WORDINGS: dict[str, Callable[[Analysis], Iterator[str]]] = {
    "mnr": _mnr,
    "screening_mnr": _screening,
    "causal": _screening,
    "desparsified_lasso": _desparsified,
    "ridge_projection": _ridge,
    "multi_split": _splitting,
    "bootstrap_lasso": _bootstrap,
}
