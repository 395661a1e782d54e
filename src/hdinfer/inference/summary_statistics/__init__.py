"""The linear signals from an association study's z-scores and the variants' correlations."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.fft import idct

from ...core.arrays import Floats
from ...core.blocks import Runner
from ...errors import InputError, check_count, check_number, check_probability, listing, whole
from ...families import GAUSSIAN
from ...problem.matrix import Matrix
from ..mnr.signals.api import signals
from .agreement import Agreement
from .inputs import aligned

_MOST_STAND_INS = 2000  # samples, unless there are more variants


def signals_from_summary(
    z: Any,
    ld: Any,
    *,
    n: float,
    alpha: float | None = None,
    fdr: float | None = None,
    level: float = 0.95,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Find the signals of one region from summary statistics.

    Parameters
    ----------
    z : series, array or data frame
        Each variant's z-score. A data frame has the variants' names, `z` or `beta` and `se`, and perhaps
        the effect allele and the other one, under any of their usual headings.
    ld : data frame, array or Matrix
        The variants' signed correlations, or a reference panel's genotypes with samples in rows.
    n : int
        The study's sample size.
    alpha, fdr, level, seed, threads
        As in `signals`.

    Returns
    -------
    pandas.DataFrame
        As from `signals`, with effects in SDs of the outcome per SD of the variant. ``attrs["contradicted"]``
        lists the variants that were left out because the correlations contradict their z-scores.
    """
    check_number("n", n, zero=False)
    check_count("seed", whole(seed), 0)
    check_probability("level", level)
    if (n := round(n)) < 10:
        raise InputError(f"n is {n}. Give the number of samples in the study, at least 10.")
    with Runner(whole(threads)).session():
        scores, correlations, known, notes = aligned(z, ld)
        scores = scores * np.sqrt(
            n / (scores**2 + n - 2)
        )  # the root of n times the correlation with the outcome
        agreement = Agreement(scores, correlations, n)
        if contradicted := known.index[suspects := agreement.contradicted()].tolist():
            notes.append(
                f"The LD contradicts the z-scores of {listing(contradicted, 20)}, as after an allele flip, "
                "so they were left out."
            )
            kept = np.delete(np.arange(len(scores)), suspects)
            agreement, known = Agreement(scores[kept], correlations[np.ix_(kept, kept)], n), known.iloc[kept]
        if not agreement.exact:
            notes.append(
                "The LD is not exactly the study's, so its correlations were shrunk by "
                f"{agreement.shrinkage:.1%}, and the z-scores' variance was taken to be "
                f"{agreement.noise:.2f}."
            )
        X, y = _stand_ins(agreement, n)
    matrix = Matrix(X, known.index, pd.RangeIndex(len(y)), False, independent=True, annotation=known)
    rates = {"alpha": alpha, "fdr": fdr, "level": level, "seed": seed, "threads": threads}
    found = signals(matrix, y, family=GAUSSIAN.name, errors="classical", remainder=True, **rates)
    title = f"Signals from summary statistics: {n:,} samples, {len(known):,} variants"
    found.attrs |= {"title": title, "notes": notes, "contradicted": contradicted}
    return found


def _stand_ins(agreement: Agreement, n: int) -> tuple[Floats, Floats]:
    """Samples with these correlations and z-scores. The linear model sees nothing else of its data.

    For a large study, fewer do, with the same noise in each.
    """
    values, vectors, along = agreement.spectrum()
    rank = len(values)
    least = max(rank + 1, min(n, 2 * rank)) if agreement.exact else 2 * rank + 10
    count = max(min(n, _MOST_STAND_INS), least)
    rest = count - 1 - rank
    noise = max(n - float(along @ along), 0) / max(n - 1 - rank, 1) if agreement.exact else agreement.noise
    waves = np.zeros((count, vectors.shape[1] + 1))  # the first is the constant, which centred values lack
    waves[1 : rank + 1] = np.c_[vectors * np.sqrt(values * count)[:, None], along]
    waves[rank + 1 :, -1] = np.sqrt(noise) * np.random.default_rng(0).choice([-1, 1], rest)
    samples = idct(waves, axis=0, norm="ortho")
    return samples[:, :-1], samples[:, -1] * np.sqrt(count / n)
