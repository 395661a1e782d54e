"""The first screen: what was found, in plain sentences."""

from ..errors import listing
from ..results.analysis import Analysis
from ..results.groups import ranked_groups
from ..results.overall import ALPHA, Overall
from ..results.rounding import counted
from ..results.signal_text import CANDIDATES_KEY
from ..results.signals import ErrorRate
from ..results.summary import beside_signals, without_signals
from ..results.words import words_for
from .markup import Html, bullets, joined, paragraphs, tag
from .signals import headline

_MOST_SIGNALS = 4


def about(result: Analysis) -> str:
    study = result.study
    adjusted = f", adjusted for {listing(study.covariates, 20)}" * bool(study.covariates)
    return f"{words_for(study).samples} and {counted(len(result.table), 'feature')}{adjusted}."


def answer(result: Analysis) -> Html:
    overall, words = result._overall, words_for(result.study)
    parts = {
        "Is there anything?": verdict(overall, words.outcome, words.whose) if overall else Html(),
        "Which features?": _features(result),
        "Which candidates?": candidates_answer(result, "candidates"),
        "Which groups?": _groups(result),
    }
    return questions(parts)


def questions(parts: dict[str, Html]) -> Html:
    return joined(
        tag("div", tag("h3", question), tag("div", text)) for question, text in parts.items() if text
    )


def verdict(overall: Overall, outcome: str, whose: str = "its") -> Html:
    relation, share = overall.sentences(outcome, whose)
    word = tag("strong", "Yes" if overall.significant else "Not that the overall test can show")
    latent = " That is the variance of an unseen score behind the outcome." * overall.latent
    relation = relation if overall.significant else f"there is {relation}"
    return tag("p", word, f": {relation} {share}{latent}")


def _features(result: Analysis) -> Html:
    signals, remarks = result.signals(), paragraphs(beside_signals(result), "remark")
    if signals.empty:
        first, *more = [*without_signals(result), ""]
        opening = tag("p", tag("strong", "None can be named"), f" at {result.rate}. {first}")
        return joined([opening, paragraphs(filter(None, more)), remarks])
    count, lines = len(signals), []
    for number in range(min(count, _MOST_SIGNALS)):
        direction, rest = headline(result, signals, number)
        link = tag("a", f"Signal {number + 1}", href=f"#signal-{number + 1}")
        lines.append(joined([tag("strong", direction), f" {rest} ", link]))
    if count > _MOST_SIGNALS:
        lines.append(tag("a", f"{counted(count - _MOST_SIGNALS, 'weaker signal')}, below", href="#signals"))
    opening = tag(
        "p",
        tag("strong", counted(count, "signal")),
        ", each given the others" * (count > 1),
        f", at {result.rate}",
        ": at most about one such study in 20 reports a false one" * (result.rate == ErrorRate()),
        ". An association does not show cause.",
    )
    return joined([opening, bullets(lines), remarks])


def candidates_answer(result: Analysis, section: str) -> Html:
    if (candidates := result.candidates()).empty:
        return Html()
    lines = [
        f"{each.meaning}{f' (one of {len(each.features):,} look-alikes)' * (len(each.features) > 1)}. "
        f"What else could explain it: {each.rival}."
        for each in candidates.head(_MOST_SIGNALS).itertuples()
    ]
    lines += [f"{len(candidates) - _MOST_SIGNALS:,} more, below."] * (len(candidates) > _MOST_SIGNALS)
    link = tag("a", counted(len(candidates), "candidate"), href=f"#{section}")
    return joined([tag("p", link, f": {CANDIDATES_KEY}."), bullets(lines)])


def _groups(result: Analysis) -> Html:
    if not (shown := result.shown_groups()):
        return Html()
    table, kind = ranked_groups(shown[0]), shown[1]
    adding, related = (table.index[table[column] <= ALPHA] for column in ("p_holm", "q_marginal"))
    first = f"{len(related):,} of {table['p_marginal'].count():,} {kind}" if len(related) else None
    verb = "is" if len(related) == 1 else "are"
    return tag(
        "p",
        tag("strong", first or f"None of {table['p_marginal'].count():,} {kind}"),
        f" {verb} related to the outcome, at 5% false discovery rate",
        f": {listing(related, 3)}. " if len(related) else ". ",
        f"Beyond the features outside it, something is added by {listing(adding, 3)}. "
        if len(adding)
        else "None is shown to add anything beyond the features outside it. ",
        tag("a", "Groups", href="#groups"),
    )
