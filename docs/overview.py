"""Draw images/overview.png, the README's picture: one-at-a-time tests beside hdinfer on simulated data."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import hdinfer as hd
from hdinfer.plots.style import GREY, GUIDE, MINUS_LOG, RED

n, p = 400, 5000
effects = pd.Series({700: 1.5, 1900: -1.2, 3100: 1.0, 4300: -1.3})
rng = np.random.default_rng(1)
# Neighbouring genes are correlated, and a fifth of them follow a shared programme.
values = hd.simulate.features("toeplitz", n, p, rng)
loadings = rng.standard_normal(p) * (rng.random(p) < 0.2)
loadings[effects.index] = 0.8 * np.sign(effects)
X = pd.DataFrame(values + rng.standard_normal((n, 1)) * loadings).add_prefix("g")
y = hd.simulate.outcome("gaussian", X.iloc[:, effects.index].to_numpy() @ effects.to_numpy(), rng)

fit, alone = hd.mnr(X, y), stats.pearsonr(X, y[:, None]).pvalue
hits, found = alone <= 0.05 / p, np.flatnonzero(fit.table["p_holm"] <= 0.05)
figure, (left, middle, right) = plt.subplots(
    1, 3, figsize=(10.5, 2.9), width_ratios=[3, 3, 2.1], layout="constrained"
)
for rows, colour in ((~hits, GREY), (hits, RED)):
    left.plot(np.flatnonzero(rows), -np.log10(alone[rows]), ".", color=colour, markersize=3.5, mew=0.5)
left.axhline(-np.log10(0.05 / p), **GUIDE)
left.spines[["top", "right"]].set_visible(False)
hd.plots.manhattan(fit, ax=middle).get_legend().remove()
left.set(xlabel="Gene", ylabel=f"{MINUS_LOG} p", xlim=middle.get_xlim(), ylim=(-1, None))
middle.set_xlabel("Gene")
hd.plots.forest(fit, top=8, per_sd=False, ax=right).set_xlabel("Effect (95% CI)")
real = np.isin(found, effects.index).sum()
titles = {
    left: f"One gene at a time: {hits.sum():,} hits",
    middle: f"hdinfer: {len(found)} hits, {real} of the {len(effects)} real effects",
    right: "An interval for each gene",
}
for ax, title in titles.items():
    ax.set_title(title, loc="left", fontsize=10.5, weight="bold")
figure.savefig(Path(__file__).parent / "images" / "overview.png", dpi=130)
