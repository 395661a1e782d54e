"""The whole analysis as one HTML file that works offline."""

from ..files.atomic import FilePath, check_writable
from ..results.analysis import Analysis
from ..results.words import words_for
from .answer import about, answer
from .figures import diagnostics, evidence
from .groups import groups_section
from .methods import methods_paragraph, methods_section
from .page import Section, page_of, write_page
from .record import left_out, provenance
from .signals import candidates_section, signals_section
from .table import features_table

__all__ = ["methods_paragraph", "report_page", "write_page", "write_report"]


def write_report(result: Analysis, path: FilePath) -> None:
    """Write the report. An existing file is replaced only once the new one is whole."""
    check_writable(path)
    write_page(path, report_page(result))


def report_page(result: Analysis) -> str:
    family = result.study.family
    head = words_for(result.study).title, f"{result.method}, {family.regression} regression", about(result)
    return page_of(head, answer(result), _sections(result))


def _sections(result: Analysis) -> list[Section]:
    methods = methods_section(methods_paragraph(result))
    return [
        ("signals", "Signals", "Signals", signals_section(result)),
        ("candidates", "Candidates", "Candidates", candidates_section(result)),
        ("groups", "Groups", "Groups", groups_section(result)),
        ("evidence", "Evidence", "The evidence, alone and given the others", evidence(result)),
        ("features", "All features", "All features", features_table(result)),
        ("diagnostics", "Diagnostics", "Diagnostics", diagnostics(result)),
        ("left-out", "Notes", "What was assumed or left out", left_out(result)),
        ("methods", "Methods", "Methods, for a paper", methods),
        ("repeat", "Repeat", "To repeat the run", provenance(result)),
    ]
