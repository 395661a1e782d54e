"""A small study, and the ways to save it."""

import shlex

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd
from hdinfer.cli import main

VARIABLES = ["y", "age", "sex"]


def small_study():
    """The features, on scales that put thousands marks and leading zeros in play, and the variables."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"S{i:02}" for i in range(12)], name="sample")
    values = (rng.standard_normal((12, 6)) * [1, 10, 100, 2000, 0.01, 1]).round(4)
    X = pd.DataFrame(values, ids, ["TP53", "BRCA1", "EGFR", "MYC", "NA", "IL6"])
    X = X.mask(X == 0, 1e-4)  # to MaxQuant a zero is missing
    columns = {"y": rng.standard_normal(12).round(2), "age": rng.integers(30, 80, 12).astype(float)}
    return X, pd.DataFrame({**columns, "sex": rng.choice(["male", "female"], 12)}, ids)


def assert_reads_as(data, X, variables):
    """Exactly: the parser rounds correctly, so text and binary formats agree to the last bit."""
    assert list(data.X.index) == list(X.index) == list(data.samples.index)
    assert list(data.X.columns) == list(X.columns)
    np.testing.assert_array_equal(data.X.to_numpy(), X.to_numpy())
    for name in variables:
        assert data[name].tolist() == variables[name].tolist()


def write_plink(path, genotypes, ids, names, **properties):
    properties = {"iid": list(ids), "sid": list(names), **properties}
    pytest.importorskip("bed_reader").to_bed(path, np.array(genotypes), properties=properties)


def file_reader(folder):
    """Saves a matrix and perhaps a sheet, each a frame or text, and reads them."""

    def read(matrix, sheet=None, variables=VARIABLES, **options):
        paths = []
        for name, content in (("matrix.csv", matrix), ("sheet.csv", sheet)):
            if content is not None:
                paths.append(folder / name)
                paths[-1].write_text(content if isinstance(content, str) else content.to_csv())
        return hd.read(*paths, variables=variables, **options)

    return read


def gct_text(X):
    table = X.T.assign(Description="a gene, described")[["Description", *X.index]].rename_axis("Name")
    return f"#1.2\n{X.shape[1]}\t{len(X)}\n" + table.to_csv(sep="\t")


def geo_text(X, variables):
    def line(label, cells):
        return "\t".join([label, *(f'"{cell}"' for cell in cells)]) + "\n"

    return "".join(
        [
            '!Series_title\t"A 5" title"\n\n',
            line("!Sample_title", [f"tumour {i}" for i in range(len(X))]),
            line("!Sample_geo_accession", X.index),
            *(line("!Sample_characteristics_ch1", [f"{n}: {v}" for v in variables[n]]) for n in variables),
            "!series_matrix_table_begin\n",
            X.T.rename_axis("ID_REF").to_csv(sep="\t", quoting=2),
            "!series_matrix_table_end\n",
        ]
    )


def fit_table(command):
    assert main(["fit", *shlex.split(command), "--out", "out.csv"]) == 0
    return pd.read_csv("out.csv", index_col="feature", dtype={"chromosome": str})


def assert_same_fit(table, other):
    np.testing.assert_allclose(table[["estimate", "p_value"]], other[["estimate", "p_value"]], rtol=1e-6)
