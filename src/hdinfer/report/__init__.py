"""The whole analysis as one HTML file that works offline."""

from html import escape
from importlib.resources import files
from string import Template

from ..errors import import_extra
from ..files.atomic import FilePath, atomic_write
from ..results.analysis import Analysis
from . import sections
from .figures import figures
from .methods import methods_paragraph, references
from .table import table_data

__all__ = ["methods_paragraph", "write_report"]


def write_report(result: Analysis, path: FilePath) -> None:
    """Write the report. An existing file is replaced only once the new one is whole."""
    import_extra("matplotlib", "plot")
    with atomic_write(path) as draft:
        page, css, script = (
            files(__name__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
        )
        html = Template(page).substitute(
            css=css,
            script=script,
            title=escape(sections.title(result)),
            facts=sections.facts(result),
            signals=sections.signals(result),
            figures=figures(result),
            table=table_data(result),
            explanations=sections.explanations(result),
            left_out=sections.left_out(result),
            methods=escape(methods_paragraph(result)),
            references=sections.bullets(references(result)),
            provenance=sections.provenance(result),
        )
        draft.write_text(html, encoding="utf-8", errors="backslashreplace")
