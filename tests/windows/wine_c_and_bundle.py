"""The C API through the installed DLL, and a bundle that was made on Linux."""

import os
import sys

from bundle.bundles import libraries_of, made
from harness import CLS, ROOT, run
from windows.machine import RUNTIMES, link, unix, wine

# Only what starts Wine is left.
EMPTY = dict.fromkeys(os.environ.keys() - {"PATH", "HOME", "ORTKIT_DEPS"})


def test_the_c_api_from_a_moved_application_with_a_bundle(installed, folder):
    app = folder / "first"
    made(app / "运行 库", "--runtime", RUNTIMES / "default")
    [library] = installed.glob("bin/*ortkit*.dll")
    link(library, app)
    link(CLS, app)
    assert run(sys.executable, ROOT / "tests/models/build.py", app / "models").status == 0
    flags = ["-std=c99", "-pedantic-errors", f"-I{installed}/include", f"-L{installed}/lib", "-lortkit"]
    built = run(
        "x86_64-w64-mingw32-gcc-posix", *ROOT.glob("tests/c_api/*.c"), *flags, "-o", app / "check.exe"
    )
    assert built.status == 0, built.stderr

    app = app.rename(folder / "moved")
    result = wine(app / "check.exe", "models", CLS.name, cwd=app, env=EMPTY)
    assert result.status == 0, result.stderr
    assert "checks passed" in result.stdout


def test_the_command_runs_on_a_moved_bundle_and_checks_it(installed, folder):
    app = folder / "first"
    link(installed / "bin/ortkit.exe", app)
    assert libraries_of(made(app / "运行 库", "--runtime", RUNTIMES / "default")) == {"onnxruntime.dll"}
    app = app.rename(folder / "moved")
    core = app / "运行 库/onnxruntime.dll"

    def command(*arguments):
        return wine(app / "ortkit.exe", *arguments, "--json", env=EMPTY)

    result = command("run", CLS, "--shape", "x=1x3x48x192", "--random")
    assert (result.status, unix(result.json["runtime"]["path"])) == (0, core)

    # Windows makes the same bundle, in a new folder and over an old one.
    for _ in range(2):
        assert command("bundle", "-o", folder / "again").status == 0
    files = [{path.relative_to(top) for path in top.rglob("*")} for top in [core.parent, folder / "again"]]
    assert files[0] == files[1]

    assert command("doctor", "--backend", "cpu").json["bundles"][0]["status"] == "ok"
    os.truncate(core, 1 << 20)
    assert (
        command("doctor", "--backend", "cpu")
        .finding["summary"]
        .startswith("the bundle's onnxruntime.dll is cut")
    )
