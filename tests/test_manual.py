"""The manual's links and file names, which go stale when pages or modules move."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_what_exists(page):
    text, broken = page.read_text(encoding="utf-8"), []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    for path in re.findall(r"`([\w.]+/[\w/]+\.py)`", text):
        if not any((folder / path).exists() for folder in (ROOT, ROOT / "src" / "kosumi")):
            broken.append(path)
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = set(
        re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text(encoding="utf-8"))
    )
    assert linked == {page.name for page in ROOT.glob("docs/*.md")}
