"""VCF, BCF, PGEN and kinship files, written as their specifications have them."""

import gzip

import numpy as np
import pandas as pd
import pytest

import hdinfer as hd

HEAD = """##fileformat=VCFv4.3
##contig=<ID=1>
##contig=<ID=2>
##contig=<ID=MT>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">
#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c d
"""
CALLS = """1 100 phased A G . . . GT 0|0 0|1 1|0 1|1
1 200 gaps A G . . . GT ./. 0/1 ./1 .
1 300 several A C,T . . . GT 0/1 1/2 2/2 0/0
2 100 . A G . . . GT:DS 0/0:0.25 0/1:1.5 1/1:. 0/1
MT 5 haploid A G . . . GT 0 1 1/1 0/0
"""
EXPECTED = pd.DataFrame(
    {
        "phased": [0, 1, 1, 2],
        "gaps": [np.nan, 1, np.nan, np.nan],
        "several_C": [1, 1, 0, 0],
        "several_T": [0, 1, 2, 0],
        "2:100": [0.25, 1.5, 2, 1],
        "haploid": [0, 1, 1, 0],
    },
    [*"abcd"],
    dtype=float,
)


def values(path, **options):
    X = hd.read(path, **options).X
    return pd.DataFrame(X.block(slice(None)), [*X.samples], [*X.features], float)


def vcf(path, calls=CALLS):
    path.write_text((HEAD + calls).replace(" ", "\t"))
    return path


@pytest.mark.parametrize("form", ["vcf", "vcf.gz", "bcf"])
def test_calls_mean_what_the_specification_says(tmp_path, form):
    pysam, path = pytest.importorskip("pysam"), vcf(tmp_path / "g.vcf")
    if form == "vcf.gz":
        pysam.tabix_index(str(path), preset="vcf")
    elif form == "bcf":
        with (
            pysam.VariantFile(path) as text,
            pysam.VariantFile(tmp_path / "g.bcf", "wb", header=text.header) as packed,
        ):
            for record in text:
                packed.write(record)
    path = tmp_path / f"g.{form}"
    pd.testing.assert_frame_equal(values(path), EXPECTED)
    assert [*values(path, region="chr1:200-300")] == ["gaps", "several_C", "several_T"]
    assert [*values(path, variants=["several_T", "2:100"])] == ["several_T", "2:100"]
    with pytest.raises(hd.InputError, match="no variant to read"):
        hd.read(path, region="7")
    path.write_bytes(path.read_bytes()[: -9 if form == "vcf" else -40])
    with pytest.raises(hd.InputError, match="Cannot read"):
        hd.read(path)


def pgen(path, counts, alternates, **options):
    path.with_suffix(".psam").write_text("#IID\tSEX\n" + "".join(f"s{i}\tNA\n" for i in range(counts)))
    lines = (f"1\t{100 * (j + 1)}\tv{j}\tA\t{each}\n" for j, each in enumerate(alternates))
    path.with_suffix(".pvar").write_text("#CHROM\tPOS\tID\tREF\tALT\n" + "".join(lines))
    return pytest.importorskip("pgenlib").PgenWriter(bytes(path), counts, len(alternates), False, **options)


def test_pgen_holds_dosages_phases_gaps_and_several_alleles(tmp_path):
    with pgen(
        path := tmp_path / "g.pgen", 3, ["G", "C,T"], allele_ct_limit=3, hardcall_phase_present=True
    ) as file:
        file.append_alleles(np.array([0, 1, 1, 0, -9, -9], np.int32), True, 2)
        file.append_alleles(np.array([0, 1, 1, 2, 2, 2], np.int32), False, 3)
    np.testing.assert_array_equal(values(path).T, [[1, 1, np.nan], [1, 1, 0], [0, 1, 2]])
    with pgen(path, 3, ["G"], dosage_present=True) as file:
        file.append_dosages(np.array([0.25, 1.5, -9], np.float32))
    np.testing.assert_array_equal(values(path)["v0"], [0.25, 1.5, np.nan])
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(hd.InputError, match=r"damaged|Cannot read"):
        hd.read(path)


def test_three_formats_give_one_result(tmp_path):
    pysam, rng = pytest.importorskip("pysam"), np.random.default_rng(0)
    G, ids = rng.binomial(2, 0.3, (80, 20)), [f"s{i}" for i in range(80)]
    with pgen(tmp_path / "g.pgen", 80, "G" * 20) as file:
        file.append_biallelic_batch(np.ascontiguousarray(G.T, np.int8))
    known = {
        "iid": ids,
        "sid": [f"v{j}" for j in range(20)],
        "chromosome": ["1"] * 20,
        "allele_1": ["G"] * 20,
    }
    known["bp_position"] = 100 * np.arange(1, 21)
    pytest.importorskip("bed_reader").to_bed(tmp_path / "g.bed", G.astype(float), properties=known)
    calls = np.array(["0/0", "0/1", "1/1"])[G.T]
    lines = "".join(f"1 {100 * (j + 1)} v{j} A G . . . GT {' '.join(row)}\n" for j, row in enumerate(calls))
    (tmp_path / "g.vcf").write_text((HEAD.replace("a b c d", " ".join(ids)) + lines).replace(" ", "\t"))
    pysam.tabix_compress(str(tmp_path / "g.vcf"), str(tmp_path / "g.vcf.gz"))
    y = G[:, 0] + rng.standard_normal(80)
    first, *others = (
        hd.mnr(hd.read(tmp_path / f"g.{form}").X, y).table for form in ("bed", "pgen", "vcf.gz")
    )
    for table in others:
        pd.testing.assert_frame_equal(table.astype(str), first.astype(str))


def test_plink_counts_a_haploid_call_once(tmp_path):
    known = {"sex": [1, 1, 2], "chromosome": ["X", "26", "1"], "sid": [*"xma"]}
    pytest.importorskip("bed_reader").to_bed(tmp_path / "g.bed", np.full((3, 3), 2.0), properties=known)
    np.testing.assert_array_equal(values(tmp_path / "g.bed").T, [[1, 1, 2], [1, 1, 1], [2, 2, 2]])


@pytest.mark.parametrize("name", ["k.grm.bin", "k.grm.gz", "k.rel", "k.rel.bin", "k.csv"])
def test_kinship_files(tmp_path, name):
    K = pd.DataFrame([[1, 0.5, 0.25], [0.5, 1.25, 0], [0.25, 0, 0.75]], [*"abc"], [*"abc"])
    lower, path = np.tril_indices(3), tmp_path / name
    (tmp_path / "k.grm.id").write_text("f a\nf b\ng c\n")
    (tmp_path / "k.rel.id").write_text("#IID\na\nb\nc\n")
    pairs = "".join(f"{i + 1}\t{j + 1}\t99\t{K.iloc[i, j]}\n" for i, j in zip(*lower, strict=True))
    contents = {
        "k.grm.bin": K.to_numpy("<f4")[lower].tobytes(),
        "k.grm.gz": gzip.compress(pairs.encode()),
        "k.rel": b"1\n0.5\t1.25\n0.25\t0\t0.75\n",
        "k.rel.bin": K.to_numpy("<f8").tobytes(),
        "k.csv": K.to_csv().encode(),
    }
    path.write_bytes(contents[name])
    pd.testing.assert_frame_equal(hd.read_kinship(path), K, check_index_type=False, check_column_type=False)
    if name.endswith("bin"):
        path.write_bytes(contents[name][:-8])
        with pytest.raises(hd.InputError, match="wrong size"):
            hd.read_kinship(path)
