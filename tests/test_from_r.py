"""The manual's R examples, where R and reticulate are installed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CLAIMS = """
stopifnot(is.data.frame(found), identical(unlist(found$lead), "X1"), found$direction == "positive")
stopifnot(is.data.frame(rows), rownames(rows)[which.min(rows$p_holm)] == "X1", rows$status == "ok")
stopifnot(is.numeric(chances), length(chances) == 200, cor(chances, genes$X1) > 0.8)
stopifnot(identical(unlist(lifetime$signals()$lead), "X2"), is.data.frame(alive), alive[[1]] > alive[[2]])
stopifnot(scores["AUC", "estimate"] > 0.7, signals$feature == "X1", nrow(results) == 300)

# Missing values of each type, and a grade.
gappy <- list(replace(status, 1, NA), replace(as.integer(status), 1, NA))
for (y in gappy) stopifnot(hd$mnr(genes[1:20], y)$study$samples == 199)
samples$sex[1] <- NA; samples$visits <- c(1L, NA, rpois(198, 3))
stopifnot(hd$mnr(genes[1:20], status, covariates = samples)$study$samples == 198)
grade <- data.frame(grade = cut(genes$X1 + rnorm(200), c(-9, -1, 1, 9), c("a", "c", "b"), ordered = TRUE))
stopifnot(hd$mnr(genes[1:20], grade)$family == "ordinal")
"""


def test_the_examples_give_what_the_page_says(tmp_path):
    probe = ["Rscript", "-e", "library(reticulate); library(survival)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("R with reticulate is not installed")
    page = (Path(__file__).parents[1] / "docs" / "from-r.md").read_text(encoding="utf-8")
    (tmp_path / "page.R").write_text("".join(re.findall(r"```r\n(.*?)```", page, re.DOTALL)) + CLAIMS)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"RETICULATE_PYTHON": sys.executable, "PATH": path}
    done = subprocess.run(
        ["Rscript", "page.R"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Signals (1)" in done.stdout
