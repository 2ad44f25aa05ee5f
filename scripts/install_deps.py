#!/usr/bin/env python3
"""Install pinned third-party packages for development, without root, outside the checkout.

Usage: install_deps.py PATTERN...     installs the groups deps/PATTERN.ini

Each section of a group names a folder under $ORTKIT_DEPS and says what fills it:

    pip   = REQUIREMENT...     a virtual environment, which several groups may add to
    wheel = REQUIREMENT        the files of one wheel
    npm   = NAME@VERSION       the files of one npm package
    conda = SPEC...            conda-forge packages; with `solve = no`, without what they depend on
    hub   = REPOSITORY@COMMIT  files of a Hugging Face repository
    take  = PATTERN...         keep only these files; {os} and {arch} are this machine's, as npm names them
    flatten = yes              drop the folders from their paths

A folder is filled once, and again when its section changes.
"""

import configparser
import fcntl
import fnmatch
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ROOT = Path(os.environ.get("ORTKIT_DEPS") or CACHE / "ortkit-dev")
RATTLER = "py-rattler==0.30.0"

Section = configparser.SectionProxy


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def pip(environment: Path, *arguments: str | Path) -> None:
    """Runs pip in a virtual environment, which it creates if need be."""
    if not (environment / "bin/pip").exists():
        run(sys.executable, "-m", "venv", environment)
    run(environment / "bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments)


def conda(prefix: Path, specs: list[str], solve: bool) -> None:
    flags = [] if solve else ["--no-deps"]
    if micromamba := shutil.which("micromamba"):
        run(
            micromamba,
            "create",
            "-qy",
            "--override-channels",
            "-c",
            "conda-forge",
            "-p",
            prefix,
            *flags,
            *specs,
        )
    else:
        pip(ROOT / "installer", "install", RATTLER)
        run(ROOT / "installer/bin/python", SCRIPTS / "conda_install.py", prefix, *flags, *specs)


def npm() -> list[str | Path]:
    if found := shutil.which("npm"):
        return [found]
    node = ROOT / "node"
    if not (node / "bin/npm").exists():
        conda(node, ["nodejs=22"], solve=True)
    return [node / "bin/node", node / "bin/npm"]


def wanted(section: Section) -> Callable[[str], bool]:
    arch = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    patterns = section.get("take", "*").format(os=sys.platform, arch=arch).split()
    return lambda name: any(fnmatch.fnmatch(name, pattern) for pattern in patterns)


def files(section: Section, scratch: Path) -> Iterator[tuple[str, bytes]]:
    """The names and contents of the files that a section takes from its package."""
    keep = wanted(section)
    if "wheel" in section:
        pip(
            ROOT / "installer",
            "download",
            "--no-deps",
            "--only-binary=:all:",
            "-d",
            scratch,
            section["wheel"],
        )
        with zipfile.ZipFile(next(scratch.glob("*.whl"))) as wheel:
            yield from (
                (name, wheel.read(name)) for name in wheel.namelist() if keep(name) and name[-1] != "/"
            )
    elif "npm" in section:
        run(*npm(), "pack", "--silent", "--pack-destination", scratch, section["npm"])
        with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
            for member in archive:
                if keep(member.name) and (content := archive.extractfile(member)):
                    yield member.name, content.read()
    elif "hub" in section:
        repository, commit = section["hub"].split("@")
        endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
        for name in section["take"].split():
            with urllib.request.urlopen(
                f"{endpoint}/{repository}/resolve/{commit}/{name}", timeout=300
            ) as reply:
                yield name, reply.read()
    else:
        prefix = scratch / "prefix"
        conda(prefix, section["conda"].split(), section.getboolean("solve", True))
        names = (str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file())
        yield from ((name, (prefix / name).read_bytes()) for name in names if keep(name))


def fill(folder: Path, section: Section) -> None:
    if "pip" in section:
        pip(folder, "install", *section["pip"].split())
        return
    shutil.rmtree(folder, ignore_errors=True)
    if "conda" in section and "take" not in section:  # a whole environment knows its path, so it cannot move
        conda(folder, section["conda"].split(), section.getboolean("solve", True))
        return
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory(dir=ROOT) as scratch:
        for name, content in files(section, Path(scratch)):
            path = folder / (Path(name).name if section.getboolean("flatten", False) else name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    if not any(folder.iterdir()):
        sys.exit(f"[{section.name}]: the package has none of {section['take']}")


def install(section: Section) -> None:
    folder = ROOT / section.name
    digest = hashlib.sha256(repr(sorted(section.items())).encode()).hexdigest()[:16]
    stamp = folder / f".installed-{digest}"
    if stamp.exists():
        return
    with (ROOT / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists():
            print(f"installing {section.name}: {next(iter(section.values()))}", flush=True)
            fill(folder, section)
            stamp.touch()


def main(patterns: list[str]) -> None:
    ROOT.mkdir(parents=True, exist_ok=True)
    for pattern in patterns:
        groups = sorted((SCRIPTS.parent / "deps").glob(f"{pattern}.ini"))
        if not groups:
            sys.exit(f"no group matches deps/{pattern}.ini")
        for group in groups:
            parser = configparser.ConfigParser(interpolation=None)
            parser.read(group, encoding="utf-8")
            for name in parser.sections():
                install(parser[name])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"could not install the dependencies: {error}")
