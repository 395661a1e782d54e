"""Put a report's parts into the page, and write it."""

from importlib.resources import files
from string import Template

from ..files.atomic import FilePath, atomic_write
from .markup import Html, joined, tag

type Section = tuple[str, str, str, Html]  # its id, link, heading and content


def page_of(head: tuple[str, str, str], answer: Html, sections: list[Section]) -> str:
    """`head` holds the title, the method and a line on the data."""
    page, css, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    sections = [section for section in sections if section[-1]]
    return Template(page).substitute(
        {name: joined([text]) for name, text in zip(("title", "method", "about"), head, strict=True)},
        css=css,
        script=script,
        answer=answer,
        links=joined(tag("a", link, href=f"#{key}") for key, link, _, _ in sections),
        sections=joined(tag("section", tag("h2", title), body, id=key) for key, _, title, body in sections),
    )


def write_page(path: FilePath, page: str) -> None:
    """An old file stays until the new one is whole."""
    with atomic_write(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="backslashreplace")
