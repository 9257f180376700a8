"""Every relative link in the Markdown files leads somewhere, and so does every page that the code names."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("src/**/*.md")])
_MARKDOWN = MarkdownIt().enable("table")


def links(page):
    spans = (span for block in _MARKDOWN.parse(page.read_text("utf-8")) for span in block.children or ())
    return [link for span in spans if (link := span.attrs.get("href") or span.attrs.get("src"))]


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    blocks = _MARKDOWN.parse(page.read_text("utf-8"))
    titles = (blocks[at + 1].content for at, block in enumerate(blocks) if block.type == "heading_open")
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def broken(source, found):
    """Those of the links that lead nowhere from the file `source`."""

    def resolves(url):
        target = source.parent / unquote(url.path) if url.path else source
        return target.exists() and (not url.fragment or url.fragment in anchors(target))

    return [link for link in found if not urlsplit(link).scheme and not resolves(urlsplit(link))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    assert broken(page, sorted(set(links(page)))) == []


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# The `--probe`'s use\n\n```sh\n# comment [no](link.md)\n```\n\n"
        "[right](#the---probes-use) [anchor](a.md#comment) [page](b.md) ![image](c.svg)\n"
    )
    assert broken(page, links(page)) == ["a.md#comment", "b.md", "c.svg"]


def test_the_readme_leads_to_every_page():
    linked = {urlsplit(link).path for link in links(ROOT / "README.md")}
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= linked


def test_pages_that_the_code_names_exist():
    files = (
        file
        for folder in ("src", "shims", "fuzz", "benchmarks")
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and file.suffix != ".pyc"
    )
    pattern = re.compile(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?")
    named = {link for file in files for link in pattern.findall(file.read_text("utf-8", "replace"))}
    assert named
    assert broken(ROOT / "README.md", sorted(named)) == []
