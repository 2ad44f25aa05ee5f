"""Every snippet in the docs is run by something, and every link leads somewhere."""

import json
import re

import pytest

from docs import snippets

ALL = snippets.everything()


def squeezed(text):
    return "".join(text.split())


def test_every_snippet_has_a_runner():
    for snippet in ALL:
        if not snippet.runner:
            assert snippet.language in ("sh", "console", "cpp", "cmake", "json", "text"), (
                f"nothing runs {snippet}"
            )
            continue
        # It takes the snippet from the page, or else holds the same lines.
        runner = (snippets.ROOT / snippet.runner).read_text()
        lines = [squeezed(line.split(" #")[0]) for line in snippet.commands()]
        holds_it = all(line in squeezed(runner) for line in lines)
        assert holds_it or snippet.page.name in runner, f"{snippet.runner} does not run {snippet}"


def test_json_is_valid():
    blocks = [snippet for snippet in ALL if snippet.language == "json"]
    assert blocks
    for block in blocks:
        assert isinstance(json.loads(block.code), dict), block


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", snippets.PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
