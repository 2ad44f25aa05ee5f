"""What the tests of `ortkit bundle` share."""

import json
import shutil

from binaries import elf
from harness import BUILD, ORTKIT, ortkit, run

MANIFEST = "ortkit-bundle.json"
CORE = "libonnxruntime.so.1"


def core(folder, name=CORE, release="1.30.0", **options):
    elf(folder / name, defines=["OrtGetApiBase"], version=f"VERS_{release}", **options)
    return folder


def mentioning(*words):
    return "".join(f'const char word{i}[] = "{word}";' for i, word in enumerate(words))


def bundle(folder, *arguments, env=None, **options):
    clean = {"LD_LIBRARY_PATH": None, "CUDA_HOME": None, "CUDA_PATH": None, **(env or {})}
    return ortkit("bundle", "--json", "-o", folder, *arguments, env=clean, **options)


def made(folder, *arguments, **options):
    """The report of a bundle that must succeed, and hold just what its manifest lists."""
    before = contents(folder)
    result = bundle(folder, *arguments, **options)
    assert result.status == 0, result.stdout
    listed = {file["name"] for file in json.loads((folder / MANIFEST).read_text())["files"]}
    assert listed == {file["name"] for file in result.json["files"]}
    assert listed | {MANIFEST} <= contents(folder) <= listed | {MANIFEST} | before
    return result.json


def contents(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if not path.is_dir()}


def libraries_of(report):
    return {file["name"] for file in report["files"] if "/" not in file["name"]}


def licences_of(report):
    return {file["name"].removeprefix("licenses/") for file in report["files"] if "/" in file["name"]}


def left_out(report, reason):
    return {entry["name"]: entry["version"] for entry in report["left_out"] if entry["reason"] == reason}


def with_command(folder):
    """Copies the command, which holds ortkit as a statically linked application does."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(ORTKIT, folder)
    return folder


def with_library(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in BUILD.glob("lib/libortkit.so.*"):
        shutil.copy(name, folder, follow_symlinks=False)
    return folder


def at_the_customers(program, *arguments, **variables):
    """Runs with an empty environment, but for `variables`. ortkit then turns telemetry off by itself."""
    return run(
        "env", "-i", *(f"{name}={value}" for name, value in variables.items()), program, *arguments, cwd="/"
    )
