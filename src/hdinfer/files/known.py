"""The tables that programs write, each as a record: how it is told, and what in it is no measurement."""

import re
from typing import NamedTuple

from .cells import is_number

_NOTHING = "(?!)"


class Known(NamedTuple):
    """The texts are regular expressions."""

    signature: str = _NOTHING  # searched for in the first rows, with tabs between their cells
    header: str = _NOTHING  # the header's first cell
    skipped: str = ""  # the first cells of rows that are no part of the table
    types: str = _NOTHING  # the first cell of a row that declares columns categorical
    variables: str = _NOTHING  # the columns that describe the samples
    aside: str = _NOTHING  # the names, or cells under `flags`, of what is no feature
    flags: tuple[str, ...] = ()
    allele: str = ""  # where a feature's name holds the counted allele
    totals_column: str | None = None  # its presence tells that each sample has several columns
    feature_codes: tuple[str, ...] = ()  # for missing values
    variable_codes: tuple[str, ...] = ()
    long: tuple[str, ...] = ()  # the columns of sample, feature and value
    lineages: bool = False  # whether features are named by their path through the taxonomic ranks
    genotypes: bool = False  # then the rows are samples, and phenotypes follow PLINK's conventions
    has_ids: bool = True


# STAR's and HTSeq's unassigned reads, and MaxQuant's decoys and contaminants, whatever table they are in.
TECHNICAL = (
    "N_(unmapped|multimapping|noFeature|ambiguous)|__ambiguous|(REV|CON)__.*"
    "|(__)?(no_feature|too_low_aQual|not_aligned|alignment_not_unique)"
)
_MAXQUANT = Known(
    r"(^|\t)(Protein IDs|Potential contaminant)(\t|$)",
    aside=r"\+",
    flags=("Protein IDs", "Majority protein IDs", "Reverse", "Potential contaminant", "Contaminant"),
)
FORMATS = {
    "MaxQuant's intensities": _MAXQUANT._replace(
        signature=r"\t(LFQ intensity|iBAQ|Intensity) \S", feature_codes=("0",), totals_column="Intensity"
    ),
    "MaxQuant": _MAXQUANT,
    "MetaPhlAn": Known(r"^[kd]__\w+\|p__", lineages=True),
    "BIOM": Known(r"^#OTU ID\t", "#OTU ID"),
    "mothur": Known(r"^label\tGroup\tnum(Otus|ASVs)\t", aside="label|num(Otus|ASVs)"),
    "QIIME 2": Known(r"^#q2:types\t", "(?i)#?(sample)?[ _-]?(id|name)", "#q2:types", types="#q2:types"),
    "Olink, wide": Known(
        r"^Assay\t.*\n(.*\n)?OlinkID\t",
        "Assay",
        r"(?i)Uniprot ID|OlinkID|Unit|(Assay |Plate |Max )?LOD|[LU]LOQ|LQL"
        r"|Missing Data freq\.?|Normalization|Assay warning",
        aside=r"Plate\sID|QC\s.*|(Inc|Det|Ext|Amp)\sCtrl.*",
    ),
    "Olink, long": Known(
        r"(?i)^(?=.*\bSampleID\b)(?=.*\bAssay\b)(?=.*\bNPX\b)", long=("SampleID", "Assay", "NPX")
    ),
    "PLINK's .raw": Known(
        r"(?i)^(\S*\t){0,5}#?IID\t(SID\t)?PAT\tMAT\b",
        variables="(?i)[FIS]ID|[PM]AT|SEX|PHENOTYPE",
        allele=r"_([ACGTDI12]+|<\w+>)(?:\(/.*\))?$",  # as in rs1_A, or rs1_A(/G)
        genotypes=True,
    ),
}


def known_format(top: list[list[str]]) -> Known:
    """Searching rows of numbers to their ends would only take time."""
    text = "\n".join("\t".join(cells[:4] if is_number(cells[-1]) else cells) for cells in top)
    return next((each for each in FORMATS.values() if re.search(each.signature, text, re.MULTILINE)), Known())
