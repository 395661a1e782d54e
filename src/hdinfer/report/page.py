"""Put a report's parts into the page, and write it."""

from importlib.resources import files
from string import Template

from ..files.atomic import FilePath, atomic_write
from .markup import Html, joined, tag

type Section = tuple[str, str, str, Html]  # its id, link, heading and content


def write_page(path: FilePath, head: tuple[str, str, str], answer: Html, sections: list[Section]) -> None:
    """`head` holds the title, the method and a line on the data. An old file stays until the new is whole."""
    with atomic_write(path) as draft:
        page, css, script = (
            files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
        )
        sections = [section for section in sections if section[-1]]
        html = Template(page).substitute(
            {name: joined([text]) for name, text in zip(("title", "method", "about"), head, strict=True)},
            css=css,
            script=script,
            answer=answer,
            links=joined(tag("a", link, href=f"#{key}") for key, link, _, _ in sections),
            sections=joined(
                tag("section", tag("h2", title), body, id=key) for key, _, title, body in sections
            ),
        )
        draft.write_text(html, encoding="utf-8", errors="backslashreplace")
