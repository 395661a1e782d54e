"""The report's plots of all the features, with their captions."""

from ..plots.calibration import qq_chart
from ..plots.chart import Chart
from ..plots.evidence import manhattan_chart, probability_chart, volcano_chart
from ..plots.rows import has_raw_p_values
from ..results.analysis import Analysis
from .markup import Html, joined, paragraphs, tag
from .svg import svg

_NARROW, _WIDE = 360, 860


def figure(chart: Chart, name: str, title: str, caption: str, height: int = 220, wide: bool = False) -> Html:
    """A wide one is drawn for a phone too, since shrinking it would shrink its text."""
    drawn = [svg(chart, _NARROW, height, title, "narrow" if wide else "")]
    drawn += [svg(chart, _WIDE, height, title, "broad")] if wide else []
    save = tag("a", "Save as SVG", href="#", download=f"{name}.svg")
    return tag(
        "figure",
        *drawn,
        tag("figcaption", tag("strong", title), f" {caption} ", save),
        id=name,
        class_="wide" if wide else "",
    )


def evidence(result: Analysis) -> Html:
    conditional = manhattan_chart(result, marginal=False)
    diamonds = any(getattr(mark, "marker", None) == "D" for mark in conditional.marks)
    alone = " The covariates are held fixed." * bool(result.study.covariates)
    alone += " A mixed model allows for the samples' relatedness." * result.shows_mixed
    return joined(
        [
            paragraphs(
                [
                    "A feature that stands out alone, but not given the others, shares its evidence with "
                    "other features. Higher means stronger evidence, and the dashed line is Bonferroni's "
                    "5% threshold. FDR is the false discovery rate. The leading findings are named."
                ]
            ),
            figure(
                manhattan_chart(result, marginal=True),
                "marginal",
                "Each feature alone.",
                f"Every correlate of a real effect stands out here too.{alone}",
                190,
                wide=True,
            ),
            figure(
                conditional,
                "conditional",
                "Each feature given all the others.",
                "A signal's members can hide each other here, so a diamond shows the signal as a whole, as "
                "high as one feature with the same adjusted p-value."
                if diamonds
                else "These are the tests of the table.",
                190,
                wide=True,
            ),
            _probabilities(result),
        ]
    )


def _probabilities(result: Analysis) -> Html:
    if "sets" not in result.done.steps:
        return Html()
    caption = (
        "A signal's members share its probability. The background is allowed for here, so a candidate can "
        "have less than in the list of candidates."
    )
    title = "Each feature's probability of an effect."
    return figure(probability_chart(result), "probabilities", title, caption, 190, wide=True)


def diagnostics(result: Analysis) -> Html:
    caption = "Evidence against effect. Picking the leaders inflates their estimates."
    drawn = [figure(volcano_chart(result, marginal=True), "volcano", "Each feature alone.", caption)]
    # Chance is no yardstick for features that were screened first, or for p-values that pile up at 1.
    p_values = result.table["p_value"].dropna()
    if has_raw_p_values(result) and result.tests in (None, len(p_values)) and p_values.median() < 0.99:
        caption = (
            "Most should follow the diagonal. λ below 1 means cautious tests, and well above 1 many small "
            "effects or confounding. Correlated features can stray from the band."
        )
        drawn.append(figure(qq_chart(result), "qq", "The table's p-values against chance.", caption))
    if result.shows_mixed:
        caption = "By the mixed model. Variants that are linked to a real effect rise above the diagonal."
        drawn.append(
            figure(qq_chart(result, marginal=True), "qq-mixed", "Each variant alone against chance.", caption)
        )
    return tag("div", *drawn, class_="pair")
