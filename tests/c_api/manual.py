"""Builds and runs the programs in docs/c.md. `make test-bundle` runs this, and needs rustc."""

import re

import pytest

from harness import BUILD, CLS, ROOT, run

LIB = BUILD / "lib"
COMPILERS = {
    "c": [
        "cc",
        "-std=c99",
        "-pedantic-errors",
        "-Wall",
        "-Werror",
        "main.c",
        f"-I{ROOT}/include",
        "-lortkit",
    ],
    "rust": ["rustc", "--edition=2021", "-Dwarnings", "main.rs"],
}


@pytest.mark.parametrize("language", COMPILERS)
def test_program(language, tmp_path):
    [source] = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL)
    [name] = [word for word in COMPILERS[language] if word.startswith("main.")]
    (tmp_path / name).write_text(source)
    built = run(*COMPILERS[language], f"-L{LIB}", "-o", "main", cwd=tmp_path)
    assert built.status == 0, built.stderr
    options = {"cwd": tmp_path, "env": {"LD_LIBRARY_PATH": LIB}}
    assert "model-not-found" in run("./main", **options).stderr
    (tmp_path / "cls.onnx").symlink_to(CLS)
    assert run("./main", **options).stdout == "upright 0.50, upside down 0.50\n"
