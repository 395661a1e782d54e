"""A paragraph for a paper's methods section, worded from what the run recorded."""

from collections.abc import Iterable, Iterator
from importlib.metadata import PackageNotFoundError, version

from ..preparation.transforms import DESCRIPTIONS
from ..results.analysis import Analysis
from ..results.rounding import counted, level_text
from ..results.words import words_for
from .markup import Html, bullets, joined, tag
from .references import REFERENCES
from .wording import describe

_FAMILY_WISE = {
    "holm": "the step-down method (Holm 1979)",
    "westfall-young": "the null distribution of the largest statistic (Westfall and Young 1993)",
}


def own_version() -> str:
    try:
        return version("hdinfer")
    except PackageNotFoundError:
        return "(run from source)"


def methods_paragraph(result: Analysis) -> str:
    """The analysis in sentences, from what the run recorded."""
    return _paragraph(result, _groups(result))


def classes_paragraph(first: Analysis, classes: list[str], with_groups: bool) -> str:
    opening = f"Each of {len(classes)} classes ({', '.join(classes)}) was set against the rest"
    shared = (
        "The classes shared the signals' error rate equally, adjusted p-values counted the tests of all of "
        "them, and their overall tests were joined by Cauchy's combination."
    )
    last = [*(_groups(first) if with_groups else ()), shared]
    return f"{opening}, as described here for {classes[0]}. {_paragraph(first, last)}"


def _paragraph(result: Analysis, last: Iterable[str]) -> str:
    parts = (_preparation, _model, _overall, _signals, describe, _multiplicity)
    sentences = [*(sentence for part in parts for sentence in part(result)), *last]
    if "sets" in result.done.steps:
        sentences.append("hdinfer's own steps are supported by simulation, and are not proved.")
    return " ".join([*sentences, f"The analysis used hdinfer {own_version()}."])


def references(paragraph: str) -> list[str]:
    """The works that it cites."""
    return [f"{citation}. {source}" for citation, source in REFERENCES.items() if citation in paragraph]


def methods_section(paragraph: str) -> Html:
    return joined([tag("blockquote", paragraph), bullets(references(paragraph))])


def _preparation(result: Analysis) -> Iterator[str]:
    origin = result.study.origin
    for step in origin.preparation:
        left = step.given - step.rare - step.incomplete
        if step.transform:
            yield f"Features were transformed to {DESCRIPTIONS[step.transform]}."
        if step.prevalence is not None:
            yield (
                f"Of {step.given:,} features, {step.given - step.rare:,} were present in at least "
                f"{level_text(step.prevalence)} of the samples, and were kept."
            )
        if step.incomplete:
            yield f"We dropped {counted(step.incomplete, 'feature')} for missing values."
        if step.top:
            yield f"We kept the {step.top:,} most variable of {left:,} features, without using the outcome."
        if step.strata:
            yield f"Each feature was standardised within each of {step.strata:,} cohorts."
        if step.imputed_values:
            yield (
                f"We imputed {counted(step.imputed_values, 'missing value')} "
                f"({100 * step.imputed_share:.2g}%) by regression on each feature's neighbours, without the "
                "outcome."
            )
    if origin.left_out:
        yield f"We left out {counted(origin.left_out, 'sample')} that lacked the outcome or another variable."


def _model(result: Analysis) -> Iterator[str]:
    study, words = result.study, words_for(result.study)
    total, asked = len(study.features.names), len(result.table)
    source = " (Cox 1972; Efron 1977)" * study.family.survival
    yield (
        f"We related {words.outcome}{words.detail} to {counted(total, 'feature')} in {words.samples} by "
        f"{study.family.model}{source}."
    )
    if study.covariates:
        yield f"All models were adjusted for {', '.join(study.covariates)}, without penalty."
    if study.curved:
        yield f"Natural cubic splines allowed for curves in {', '.join(study.curved)}."
    if study.strata > 1:
        own = "baseline hazard" if study.family.survival else "intercept"
        if study.family.binary or study.family.ordered:
            own = (
                "baseline, which the conditional likelihood removed"
                + " at each cut between levels" * study.family.ordered
            )
        yield f"Each of {study.strata:,} strata had its own {own}."
    if study.entry:
        yield "Each row was at risk from its own entry time."
    if study.origin.competing:
        yield f"The other outcomes ({', '.join(study.origin.competing)}) counted as censored."
    if study.weighted:
        yield "The samples were weighted, with sandwich variances that take the weights as known."
    if study.modifier:
        yield (
            f"The effects in question were the features' interactions with {study.modifier.name}, with main "
            "effects" + " and the covariates' interactions" * (len(study.covariates) > 1) + " in the model."
        )
    if study.offset:
        yield "The model included an offset."
    if asked < total:
        yield f"Only {asked:,} of the features were submitted for testing."


def _overall(result: Analysis) -> Iterator[str]:
    if not (overall := result._overall):
        return
    study = result.study
    redrawn = study.family.binary and study.covariates and not study.weighted and study.strata == 1
    drawn = "outcomes drawn from the covariates' model" if redrawn else "permutations"
    drawn = "random signs for whole clusters" if study.clusters else drawn
    yield (
        "Whether any feature matters was tested by Cauchy's combination (Liu and Xie 2020) of two tests: a "
        f"quadratic score statistic, akin to the global test (Goeman et al. 2004) and referred to {drawn}, "
        "and the smallest single-feature p-value, with Bonferroni's correction."
    )
    yield (
        f"The share of {'latent ' * overall.latent}variance explained, and its interval, came from hdinfer's "
        "own model with a random effect of all features."
    )


def _signals(result: Analysis) -> Iterator[str]:
    if "sets" not in result.done.steps:
        return
    study, background = result.study, bool(result.options["remainder"])
    outliers = study.family.linear and not study.weighted and result.options["errors"] == "robust"
    yield (
        "Findings came from a Bayesian regression on a few of the features at a time, sampled by Markov "
        "chain Monte Carlo"
        + " with Laplace's approximation to the likelihood" * (not study.family.linear)
        + "."
    )
    if background:
        yield (
            "It averaged over a background that could be absent, many small effects as in the Bayesian "
            "sparse linear mixed model (Zhou et al. 2013), leading principal or independent components of "
            "the features, or both."
        )
    if outliers:
        yield "Outlying samples could have shifts of their own (Hoeting et al. 1996)."
    rule = (
        "listed so that their posterior probabilities of holding no effect added up to at most 0.15, and cut "
        "to their likeliest members at a further cost of at most 0.05; in simulations this rule keeps the "
        "family-wise error rate near 5%"
        if result.rate.familywise
        else f"listed by their posterior probabilities, at {result.rate}"
    )
    yield f"Signals are disjoint credible sets (Wang et al. 2020), {rule}."
    yield (
        "Each signal's likeliest member was refitted beside those of the others"
        + " and the background" * background
        + ", for its estimate and an interval that also holds the posterior's, and "
        "needed a p-value of at most "
        f"{result.rate.level:g} after adjustment for the whole search."
    )
    if len(result.candidates()):
        yield (
            "Further sets with a probability of at least 0.8 in a model with no background, and further "
            "features that pass Holm's correction below, are called candidates. Their list has no error rate."
        )


def _multiplicity(result: Analysis) -> Iterator[str]:
    tests = result.tests or int(result.table["p_holm"].count())
    yield f"Intervals are at the {level_text(result.level)} level."
    if familywise := _FAMILY_WISE.get(result.done.adjustment):
        yield (
            f"Two-sided p-values were adjusted for {counted(tests, 'test')}: for the family-wise error rate "
            f"by {familywise}, and for the false discovery rate by the step-up method (Benjamini and "
            "Hochberg 1995)."
        )
    beside = " and the covariates" * bool(result.study.covariates)
    mixed = ", in a linear mixed model for the samples' relatedness (Kang et al. 2010)" * result.shows_mixed
    yield f"Marginal effects came from a separate regression on each feature{beside}{mixed}."


def _groups(result: Analysis) -> Iterator[str]:
    if not (shown := result.shown_groups()):
        return
    learned = ", learned from the features alone by k-means," * (result.given_groups is None)
    yield (
        f"By hdinfer's own procedure, each of {shown[0]['p_marginal'].count():,} {shown[1]}{learned} was "
        "tested for a relation to the outcome, adjusted for the false discovery rate, and for an effect "
        "beyond the features outside it, adjusted by Holm's method. Each test combined the group's "
        "members, by Simes's rule (Simes 1986), with the first two principal components of a "
        "group of five or more."
    )
