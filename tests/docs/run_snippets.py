"""Runs the docs' shell and C++ snippets against an installed ortkit. `make test-docs` calls it."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from docs import snippets, workshop
from harness import BUILD, run

OURS = [snippet for snippet in snippets.everything() if not snippet.runner]
GIVENS = Path(__file__).with_name("givens.hpp")
MACHINE = 4  # the exit status for a fault of the machine


def written_in(*languages):
    return [snippet for snippet in OURS if snippet.language in languages]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    assert run("cmake", "--install", BUILD, "--prefix", folder).status == 0
    return folder


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    return workshop.fill(tmp_path_factory.mktemp("workshop"))


@pytest.fixture
def shell(prefix, original, tmp_path):
    """Runs a command in a workshop of this test's own."""
    folder = shutil.copytree(original, tmp_path / "workshop", copy_function=os.link)
    path = [prefix / "bin", BUILD / "bin", Path(sys.executable).parent, os.environ["PATH"]]
    env = {"PATH": os.pathsep.join(map(str, path)), "HOME": tmp_path}
    return lambda command: run("bash", "-c", command, cwd=folder, env=env)


def needs_a_gpu(command):
    listed = re.search(r"--backend (\S+)", command)
    backends = set(listed[1].split(",")) if listed else {"cpu"}
    return bool(backends - {"cpu", "auto"}) and ("cpu" not in backends or "--each-backend" in command)


def as_pattern(shown):
    """Output as a page shows it. Figures and spacing may differ, and ... is anything."""
    literal = [re.escape(" ".join(piece.split())) for piece in shown.split("...")]
    return ".*".join(re.sub(r"(\d|\\\.\d|e\\-\d)+", r"[-\\d.e]+", piece) for piece in literal)


@pytest.mark.parametrize(
    "page", sorted({snippet.page for snippet in written_in("sh", "console")}), ids=lambda page: page.name
)
def test_commands(page, shell):
    for snippet in (snippet for snippet in written_in("sh", "console") if snippet.page == page):
        for command in snippet.commands() if snippet.language == "sh" else []:
            result = shell(command)
            allowed = (0, MACHINE) if needs_a_gpu(command) else (0,)
            assert result.status in allowed, f"{snippet}: {command}\n{result.stdout}{result.stderr}"
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", snippet.code, re.MULTILINE):
            result = shell(command)
            output = result.stdout + result.stderr
            assert shown, f"{snippet} shows no output"
            assert re.search(as_pattern(shown), " ".join(output.split())), f"{snippet}: {command}\n{output}"


def page_program(page, blocks):
    """A class whose `run` holds a page's snippets. Only the last may end it for want of a GPU."""
    name = page.stem.capitalize()
    base = f" : {name}" if f"struct {name} " in GIVENS.read_text() else ""
    body = ""
    for block in blocks:
        code = re.sub(r"^#include.*", "", block.code, flags=re.MULTILINE)
        wants_gpu = block is blocks[-1] and "Cuda" in code and "Cpu" not in code
        body += f'{{ may_lack_a_gpu = {str(wants_gpu).lower()};\n#line {block.line} "{page}"\n{code}'
    return f"""
        struct {name}Page{base} {{ void run() {{ {body} {"}" * len(blocks)} }} }};
        const bool has_{page.stem} = (pages["{page.stem}"] = [] {{ {name}Page().run(); }}, true);"""


def test_cpp(shell, prefix, tmp_path):
    blocks = written_in("cpp")
    pages = {page: [block for block in blocks if block.page == page] for page in snippets.PAGES}
    includes = [line for block in blocks for line in re.findall(r"^#include.*\n", block.code, re.MULTILINE)]
    (tmp_path / "app.cpp").write_text(f"""{"".join(includes)}
        #include "{GIVENS}"
        std::map<std::string, void (*)()> pages;
        bool may_lack_a_gpu = false;
        namespace givens {{ {"".join(page_program(*entry) for entry in pages.items() if entry[1])} }}
        int main(int, char** arguments) try {{
          pages.at(arguments[1])();
        }} catch (const ortkit::Error& error) {{
          std::cerr << error.what();
          return may_lack_a_gpu && static_cast<int>(error.code()) / 100 == {MACHINE} ? 0 : 1;
        }}""")
    start = "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
    finding_first = sorted(
        (block.code for block in written_in("cmake")), key=lambda code: "find_package" not in code
    )
    (tmp_path / "CMakeLists.txt").write_text(start + "".join(finding_first))
    built = shell(f"cmake -S .. -B ../build -DCMAKE_PREFIX_PATH='{prefix}' && cmake --build ../build")
    assert built.status == 0, built.stdout + built.stderr
    for page in (page for page in pages if pages[page]):
        result = shell(f"../build/app {page.stem}")
        assert result.status == 0, f"{page.name}: {result.stderr}"
