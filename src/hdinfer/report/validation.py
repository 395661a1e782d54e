"""The report of a validation."""

from ..files.atomic import FilePath
from ..plots.validation import calibration_chart, replication_chart, risk_chart, roc_chart
from ..prediction.scoring import Scoring
from ..results.words import words_for
from .answer import questions
from .figures import figure
from .markup import Html, bullets, joined, paragraphs, table, tag
from .methods import own_version
from .page import Section, page_of, write_page
from .record import without_measurements

_MOST_PLOTTED = 20


def write_validation_report(result: Scoring, path: FilePath) -> None:
    lists = [kind for kind in ("signals", "candidates") if len(getattr(result, kind))]
    answer = {
        "Does it predict?": paragraphs(result.score_sentences()),
        "Is it calibrated?": paragraphs(result.calibration_sentences()),
        "Do the findings replicate?": paragraphs(map(result.replication_sentence, lists)),
    }
    notes = [*without_measurements(result.notes), f"The analysis used hdinfer {own_version()}."]
    sections: list[Section] = [
        ("predictions", "Predictions", "The predictions against the outcomes", _predictions(result)),
        *(
            (kind, kind.capitalize(), f"The {kind} in both cohorts", _replication(result, kind))
            for kind in lists
        ),
        ("left-out", "Notes", "What was assumed or left out", bullets(notes)),
    ]
    head = result.title, f"MNR, {result.study.family.regression} regression", f"{result.samples}."
    write_page(path, page_of(head, questions(answer), sections))


def _predictions(result: Scoring) -> Html:
    family, first, drawn = result.study.family, next(iter(result.trials.values())), []
    if family.binary:
        drawn.append(figure(roc_chart(result.trials), "roc", "The ROC curve.", "The diagonal is a guess."))
    if family.survival and (chart := risk_chart(first, words_for(result.study))):
        drawn.append(figure(chart, "risk-groups", "Kaplan-Meier estimates.", "The groups are of equal size."))
    caption = "Means in groups of samples, by their prediction. Right ones lie on the diagonal."
    caption += f" They are shares with an event by time {first.horizon:.3g}." * family.survival
    drawn.append(figure(calibration_chart(result.trials), "calibration", "Calibration.", caption))
    return tag("div", *drawn, class_="pair")


def _replication(result: Scoring, kind: str) -> Html:
    sets, ratio = getattr(result, kind), result.study.family.ratio
    shown, chart = (
        result.formatted(sets),
        replication_chart(sets.head(_MOST_PLOTTED), f"log {ratio}" if ratio else "effect"),
    )
    caption = "The fit's own estimates are inflated by their selection, so expect the second to be smaller."
    title = f"The first {_MOST_PLOTTED}." if len(sets) > _MOST_PLOTTED else "Each effect, with its interval."
    drawn = figure(chart, f"{kind}-effects", title, caption, 20 + 44 * len(chart.texts), wide=True)
    return joined([drawn, tag("article", table([*shown], shown.to_numpy().tolist()))])
