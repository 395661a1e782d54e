from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which lies beside the checkout and is not part of it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder


@pytest.fixture
def base_case():
    """50 samples of 60 features with lag-one correlation 0.5, and y = 1.5 g1 + g10 - g20 + noise."""
    rng = np.random.default_rng(1)
    lags = np.abs(np.subtract.outer(np.arange(60), np.arange(60)))
    values = rng.standard_normal((50, 60)) @ np.linalg.cholesky(0.5**lags).T
    X = pd.DataFrame(values, [f"s{i}" for i in range(1, 51)], [f"g{j}" for j in range(1, 61)])
    return X, (1.5 * X.g1 + X.g10 - X.g20 + rng.standard_normal(50)).rename("y")
