"""Reads the fenced blocks of the README and the docs."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MARK = re.compile(r"<!-- run by (\S+) -->")


@dataclass
class Snippet:
    page: Path
    line: int  # that of its first line of code
    language: str
    code: str
    runner: str | None  # the file that runs it, if that is not tests/docs

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    def commands(self):
        """A shell block's commands, with continued lines joined."""
        return [line for line in self.code.replace("\\\n", " ").splitlines() if line.strip()]


def read(page):
    """A mark names the runner of the next block. One under the title is for all in other languages."""
    text = page.read_text()
    for_page = MARK.match(text.split("\n", 1)[1].lstrip())
    for block in re.finditer(r"^(<!--.*\n)?```(\w*)\n((?s:.*?))^```$", text, re.MULTILINE):
        before, language, code = block.groups()
        ours = language in ("sh", "console", "cpp", "json", "text")
        mark = MARK.match(before or "") or (None if ours else for_page)
        yield Snippet(page, text.count("\n", 0, block.start(3)) + 1, language, code, mark and mark[1])


def everything():
    return [snippet for page in PAGES for snippet in read(page)]
