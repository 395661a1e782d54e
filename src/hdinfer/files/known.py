"""The tables that programs write, each as a record: how it is told, and what in it is no measurement."""

import re
from typing import NamedTuple


class Known(NamedTuple):
    """The texts are regular expressions. A part that is left out matches nothing."""

    name: str = ""
    signature: str = "(?!)"  # searched for in the first rows, with tabs between their cells
    header: str = "(?!)"  # the header's first cell
    skipped: str = "(?!)"  # the first cells of rows that are no part of the table
    aside: str = "(?!)"  # the names, or cells under `flags`, of what is no feature
    flags: tuple[str, ...] = ()
    missing: str = ""  # the features' code
    long: tuple[str, ...] = ()  # the columns of sample, feature and value
    lineages: bool = False  # whether features are named by their path through the taxonomic ranks


# STAR's and HTSeq's unassigned reads, and MaxQuant's decoys and contaminants, whatever table they are in.
TECHNICAL = (
    "N_(unmapped|multimapping|noFeature|ambiguous)|__ambiguous|(REV|CON)__.*"
    "|(__)?(no_feature|too_low_aQual|not_aligned|alignment_not_unique)"
)
_PROTEINS = ("Protein IDs", "Majority protein IDs", "Reverse", "Potential contaminant", "Contaminant")
_MAXQUANT = Known(
    "MaxQuant", r"(^|\t)(Protein IDs|Potential contaminant)(\t|$)", aside=r"\+", flags=_PROTEINS
)
FORMATS = (
    _MAXQUANT._replace(signature=r"\t(LFQ intensity|iBAQ|Intensity) \S", missing="0"),
    _MAXQUANT,
    Known("MetaPhlAn", r"^[kd]__\w+\|p__", lineages=True),
    Known("BIOM", r"^#OTU ID\t", "#OTU ID"),
    Known("mothur", r"^label\tGroup\tnum(Otus|ASVs)\t", aside="label|num(Otus|ASVs)"),
    Known("QIIME 2", r"^#q2:types\t", "(?i)#?(sample)?[ _-]?(id|name)", "#q2:types"),
    Known(
        "Olink",
        r"^Assay\t.*\n(.*\n)?OlinkID\t",
        "Assay",
        r"(?i)Uniprot ID|OlinkID|Unit|(Assay |Plate |Max )?LOD|[LU]LOQ|LQL"
        r"|Missing Data freq\.?|Normalization|Assay warning",
        "Plate ID|QC .*|(Inc|Det|Ext|Amp) Ctrl.*",
    ),
    Known("Olink", r"(?i)^(?=.*\bSampleID\b)(?=.*\bAssay\b)(?=.*\bNPX\b)", long=("SampleID", "Assay", "NPX")),
)


def known_format(top: list[list[str]]) -> Known:
    text = "\n".join("\t".join(cells) for cells in top)
    return next((each for each in FORMATS if re.search(each.signature, text, re.MULTILINE)), Known())
