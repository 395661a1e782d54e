"""How well z-scores agree with an LD matrix, and which of them it contradicts.

Beside a few effects, the scores are taken to have the covariance noise * ((1 - shrinkage) R + shrinkage I).
Another panel's sampling error needs both: it grows with the strongest effects, and makes false near-copies.
"""

import numpy as np

from ...core.arrays import Floats
from ...core.blocks import interruptible

_SHRINKAGES = np.geomspace(1e-4, 0.9, 30)
_ROUNDING, _MOST_EFFECTS, _SUSPECTS = 1e-6, 10, 3
_FLIP, _ERROR = 0.5, 1.5  # their prices, in those of an effect


class Agreement:
    shrinkage: float
    noise: float

    def __init__(self, scores: Floats, correlations: Floats, n: int) -> None:
        self.scores, self.correlations, self.price = scores.copy(), correlations, 2 * np.log(len(scores)) + 9
        values, vectors = interruptible(lambda: np.linalg.eigh(correlations), len(scores))
        self.values, self.vectors = values.clip(min=0), vectors.T
        self._spanned = values > _ROUNDING
        squares = (self.vectors @ scores) ** 2
        explained = np.sum(squares[self._spanned] / values[self._spanned])
        possible = explained <= n * (1 + 1e-4) and self._spanned.sum() < n and values[0] > -_ROUNDING
        # With fewer samples than variants, only the study's own LD spans its scores.
        self.certain = possible and not self._spanned.all() and squares[~self._spanned].sum() < _ROUNDING
        self._estimate()
        chance = 1 + 3 * np.sqrt(2 / len(scores))
        self.exact = self.certain or (
            possible and self._spanned.all() and self.shrinkage < 0.01 and self.noise < chance
        )
        if self.exact:
            self.shrinkage = 0.0

    def _estimate(self) -> None:
        """By maximum likelihood, in turn with the effects."""
        self.shrinkage, self.noise = _SHRINKAGES[-1], 1.0
        variances = self.values + np.outer(_SHRINKAGES, 1 - self.values)
        for most in (1, *[_MOST_EFFECTS] * 2):
            squares = (self.vectors @ self._explained(self.scores, most=most)[1]) ** 2
            noises = np.maximum((1 / variances) @ squares / len(squares), 1)
            best = np.argmin(
                np.log(variances * noises[:, None]).sum(axis=1) + (1 / variances) @ squares / noises
            )
            self.shrinkage, self.noise = float(_SHRINKAGES[best]), float(noises[best])

    def _explained(self, scores: Floats, barred: int = -1, most: int = _MOST_EFFECTS) -> tuple[float, Floats]:
        """By forward selection: a few effects' chi-squared less their prices, and the scores left."""
        left, variances, gain, loadings = scores.copy(), np.ones(len(scores)), 0.0, np.zeros((0, len(scores)))
        variances[barred] = barred < 0
        for _ in range(most):
            gains = np.where(variances > 1e-6, left**2 / variances.clip(min=1e-6), 0) / self.noise
            if gains[best := int(gains.argmax())] < self.price:
                break
            row = (1 - self.shrinkage * (most > 1)) * self.correlations[best]
            row[best] = 1
            row = (row - loadings[:, best] @ loadings) / np.sqrt(variances[best])
            left, gain = left - row * left[best] / np.sqrt(variances[best]), gain + gains[best] - self.price
            variances, loadings = variances - row**2, np.vstack([loadings, row])
        return gain, left

    def contradicted(self) -> list[int]:
        """Those that a flip or an error explains more cheaply than effects can. Mends them in `scores`."""
        found: list[int] = []
        while not self.certain and len(found) < len(self.scores) // 2 and (worst := self._worst(found)):
            found.append(worst[0])
            self.scores[worst[0]] = worst[1]
            self._estimate()
        return found

    def _worst(self, found: list[int]) -> tuple[int, float] | None:
        """With the score that the others predict."""
        inverse = 1 / (self.noise * (self.values + self.shrinkage * (1 - self.values)))
        pulls, precisions = self.vectors @ self.scores * inverse @ self.vectors, inverse @ self.vectors**2
        surprises, gain, savings = pulls**2 / precisions, self._explained(self.scores)[0], {}
        surprises[found] = 0
        for j in np.argsort(-surprises)[: min(_SUSPECTS, np.sum(surprises > self.price))].tolist():
            flipped, own = self.scores.copy(), self.scores[j]
            flipped[j] = -own
            by_flip = (
                4 * own * (pulls[j] - own * precisions[j]) + self._explained(flipped)[0] - _FLIP * self.price
            )
            by_error = surprises[j] + self._explained(self.scores, j)[0] - _ERROR * self.price
            savings[j, float(own - pulls[j] / precisions[j])] = max(by_flip, by_error) - gain
        return max(savings, key=savings.__getitem__) if max(savings.values(), default=0) > 0 else None

    def spectrum(self) -> tuple[Floats, Floats, Floats]:
        """The shrunk correlations' eigenvalues and eigenvectors, and the whitened scores along them."""
        kept = self._spanned | (self.shrinkage > 0)
        values = (self.values + self.shrinkage * (1 - self.values))[kept]
        return values, self.vectors[kept], self.vectors[kept] @ self.scores / np.sqrt(values)
