import functools
import itertools
import re
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support import ROOT


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


@functools.cache
def anchors(page):
    """As GitHub makes them from the headings."""
    found, parsed = set(), tokens(page)
    for token, inline in itertools.pairwise(parsed):
        if token.type == "heading_open":
            words = "".join(child.content for child in inline.children).lower()
            slug = re.sub(r"[^\w\- ]", "", words).replace(" ", "-")
            found.add(
                next(s for n in range(len(found) + 1) if (s := f"{slug}-{n}" if n else slug) not in found)
            )
    return found


def broken_links(page):
    children = (child for token in tokens(page) for child in token.children or ())
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in children)):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if not url.scheme and (not target.exists() or (url.fragment and url.fragment not in anchors(target))):
            yield link


def test_every_relative_link_and_anchor_resolves():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
    assert ROOT / "README.md" in pages
    assert [(page.name, link) for page in pages for link in broken_links(page)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_a_broken_link_or_anchor_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# Flags of `run`\n\n[a](#flags-of-run) [b](a.md#flags) ![c](c.png) `[d](d.md)`\n")
    assert list(broken_links(page)) == ["a.md#flags", "c.png"]
