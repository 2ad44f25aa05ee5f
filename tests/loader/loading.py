"""Asks both the model and the real loader about a library."""

from pathlib import Path

from harness import BUILD, ORTKIT, run


def check(library, *arguments, env=None, cwd=None, launcher=()):
    return run(
        *launcher,
        ORTKIT,
        "doctor",
        "--library",
        library,
        "--json",
        *arguments,
        env={"LD_LIBRARY_PATH": None, **(env or {})},
        cwd=cwd,
    )


def links(result):
    """Every need in the tree, by name. Of several with one name, the one that was searched for."""
    found = {}
    pending = list(result.json["library"].get("needs", []))
    for link in pending:
        pending += link["needs"]
        if link["name"] not in found or found[link["name"]].get("rule") == "already loaded":
            found[link["name"]] = link
    return found


def faults(result):
    return [(finding["code"], finding["subject"]) for finding in result.json["findings"]]


def check_against_dlopen(library, env=None, cwd=None, launcher=()):
    """Like `check`, and fails unless the real loader gives the same verdict and takes the same files."""
    result = check(library, env=env, cwd=cwd, launcher=launcher)
    real = run(
        *launcher, BUILD / "bin/ortkit_opener", library, env={"LD_LIBRARY_PATH": None, **(env or {})}, cwd=cwd
    )
    assert (result.status == 0) == (real.status == 0), real.stdout + result.stdout
    if real.status == 0:

        def own(paths):
            files = {Path(cwd or "", path).resolve() for path in paths}
            return {file for file in files if file.parts[1] not in {"lib", "lib64", "usr"}}

        assert own([library, *(link["path"] for link in links(result).values())]) == own(
            real.stdout.splitlines()
        )
    elif "cannot open shared object file" in real.stdout:
        assert Path(real.stdout.split(":")[0]).name in [subject for _, subject in faults(result)]
    return result
