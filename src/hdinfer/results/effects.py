"""Effects as a reader needs them: as ratios where the family has those, and per a telling step."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..families import Family
from .rounding import interval_texts, level_text, p_texts

LIMITS = ["estimate", "ci_low", "ci_high"]
PER_SD = "per SD: for one standard deviation of the feature, where one raw unit would say little."
# Beyond these standard deviations, one raw unit is either no change at all or more than the feature spans.
_TELLING_SD = 0.1, 10


class Effects(NamedTuple):
    estimate: list[str]
    low: list[str]
    high: list[str]
    per: list[str]  # "unit", "SD", "copy" of the counted allele, or "carrier" of a 0/1 feature


def effect_name(family: Family) -> str:
    return family.ratio or "effect"


def effects_of(rows: pd.DataFrame, sd: Any, family: Family, per_sd: bool | None = None) -> Effects:
    """`rows` has a table's columns, and `sd` each one's standard deviation, which by default decides."""
    sd = np.asarray(sd, float)
    alleles = rows["allele"].notna().to_numpy() if "allele" in rows else np.zeros(len(rows), bool)
    binary = rows["binary"].to_numpy(bool) if "binary" in rows else np.zeros(len(rows), bool)
    mute = ((sd < _TELLING_SD[0]) | (sd > _TELLING_SD[1])) & ~alleles & ~binary
    scaled = mute if per_sd is None else np.full(len(rows), per_sd)
    numbers = np.transpose([rows[name].to_numpy(float) for name in LIMITS]) * np.where(scaled, sd, 1)[:, None]
    numbers[np.isinf(numbers[:, 1:]).all(axis=1)] = np.nan  # an estimate without limits is a placeholder
    estimate, low, high = interval_texts(numbers, logs=family.ratio is not None)
    return Effects(
        estimate, low, high, np.select([scaled, alleles, binary], ["SD", "copy", "carrier"], "unit").tolist()
    )


def formatted(rows: pd.DataFrame, sd: Any, family: Family, level: float) -> pd.DataFrame:
    """Rows of a table as text."""
    names = {str(rows.index.name): [str(name) for name in rows.index]}
    return pd.DataFrame(names | effect_texts(rows, sd, family, level))


def effect_texts(rows: pd.DataFrame, sd: Any, family: Family, level: float) -> dict[str, list[str]]:
    effects = effects_of(rows, sd, family)
    shown = {
        effect_name(family): effects.estimate,
        f"{level_text(level)} interval": [
            f"[{low}, {high}]" if low else "" for low, high in zip(effects.low, effects.high, strict=True)
        ],
        "per": effects.per,
    }
    return shown | {name: p_texts(rows[name]) for name in ("p_value", "p_holm", "q_value") if name in rows}


def with_key(shown: pd.DataFrame) -> list[str | pd.DataFrame]:
    """A formatted table, and what "SD" means in it, if it is there."""
    return [shown, PER_SD] if "SD" in shown["per"].tolist() else [shown]
