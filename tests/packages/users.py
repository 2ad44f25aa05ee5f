"""What the tests of packages share: projects that use ortkit, written as docs/platforms.md shows them."""

import re

from harness import REC, ROOT, run

PAGE = (ROOT / "docs/platforms.md").read_text()


def block(language, holding):
    """The page's one block of code in that language that holds those words."""
    (found,) = [text for text in re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL) if holding in text]
    return found


def must(*command, **options):
    result = run(*command, **options)
    assert result.status == 0, result.stdout + result.stderr
    return result


def write_project(folder, text, language="CXX"):
    folder.mkdir(exist_ok=True)
    head = f"cmake_minimum_required(VERSION 3.22)\nproject(app LANGUAGES {language})\n"
    (folder / "CMakeLists.txt").write_text(head + text)
    return folder


def assert_front_door_runs(program, runtime_folder):
    output = must("env", "-i", program, REC).stdout
    assert f"ran on cpu with {runtime_folder}/libonnxruntime" in output
    assert "80 steps of 6625 classes; the first step is class 0" in output
