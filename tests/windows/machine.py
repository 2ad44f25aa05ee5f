"""A Windows machine for the tests: Wine, with everything installed in a folder named 中文 目录."""

import os
import shutil
import subprocess
from pathlib import Path

from harness import DEPS, ROOT, run

BUILD = ROOT / "build/windows-x64"
RUNTIMES = DEPS / "windows-x64/runtimes"
PREFIX = DEPS / "wine"
SYSTEM32 = PREFIX / "drive_c/windows/system32"


def dos(path):
    return "Z:" + str(path).replace("/", "\\")


def unix(path):
    return Path(path[2:].replace("\\", "/"))


def wine(*command, env=None, timeout=180, **options):
    """Runs a Windows program. Paths among the arguments and variables are spelt as Windows does."""

    def spelt(word):
        return dos(word) if isinstance(word, Path) else word

    env = {name: spelt(value) for name, value in (env or {}).items()}
    env["ORTKIT_WINE_PREFIX"] = PREFIX
    return run(ROOT / "scripts/wine", *map(spelt, command), env=env, timeout=timeout, **options)


def link(source, folder):
    """Puts a file, or the files of a folder, in another folder. Wine would resolve a symbolic link."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in source.iterdir() if source.is_dir() else [source]:
        try:
            os.link(file, folder / file.name)
        except OSError:
            shutil.copy(file, folder)
    return folder if source.is_dir() else folder / source.name


def dll(path, *, needs=(), offers=None, on_load=""):
    """A real DLL, which says on standard error where it was loaded from. It imports `in_STEM` from each of
    `needs`, and offers its own unless told otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    imports = [f"in_{need.stem}" for need in needs]
    total = " + ".join(["0", *(f"{name}()" for name in imports)])
    source = f"""
        #include <stdio.h>
        {"".join(f"int {name}(void);" for name in imports)}
        __declspec(dllexport) int {offers or f"in_{path.stem}"}(void) {{ return {total}; }}
        int DllMain(void* module, unsigned reason, void* unused) {{
          if (reason != 1) return 1;
          fputs("loaded {path.parent.name}/{path.name};", stderr);
          fflush(stderr);
          {on_load}
          return 1;
        }}"""
    compiler = ["x86_64-w64-mingw32-gcc-posix", "-shared", "-o", path, "-xc", "-", "-xnone", *needs]
    subprocess.run(compiler, input=source.encode(), check=True)
    return path
