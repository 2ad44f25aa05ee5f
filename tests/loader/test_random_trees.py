"""Random trees of libraries: the model must agree with the real dlopen on every one."""

import os
import random
import subprocess

from binaries import for_another_cpu
from loader.loading import check_against_dlopen

NAMES = [f"lib{letter}.so" for letter in "abcde"]
FOLDERS = ["p", "q", "r"]
TREES = int(os.environ.get("ORTKIT_TEST_TREES", "80"))


def link(output, *arguments):
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(
        ["ld", "-shared", "-z", "noexecstack", "-o", output, *arguments], check=True, capture_output=True
    )
    return output


def make_parts(folder):
    """For each name: objects that define and use its symbol, two version scripts, and a stub to link."""
    for name in NAMES:
        symbol = name[:4]
        sources = {
            "defines": f"int {symbol};",
            "uses": f"extern int {symbol}; int* uses_{symbol} = &{symbol};",
        }
        for role, source in sources.items():
            subprocess.run(
                ["cc", "-c", "-fPIC", "-xc", "-", "-o", folder / f"{name}.{role}"],
                input=source.encode(),
                check=True,
            )
        for version in [1, 2]:
            (folder / f"{name}.v{version}").write_text(f"{symbol}_{version} {{ global: *; }};")
        link(
            folder / "stubs" / name,
            folder / f"{name}.defines",
            "-soname",
            name,
            f"--version-script={folder / name}.v1",
        )
    subprocess.run(["cc", "-c", "-xc", "-", "-o", folder / "empty"], input=b"", check=True)


def make_library(rng, path, parts, root):
    name = path.name
    arguments = [parts / "empty"]
    if name in NAMES:
        arguments.append(f"--version-script={parts / name}.v{1 if rng.random() < 0.95 else 2}")
        arguments += [parts / f"{name}.defines"] if rng.random() < 0.95 else []
        arguments += ["-soname", name] if rng.random() < 0.85 else []
    others = [other for other in NAMES if other != name]
    for need in rng.sample(others, rng.choice([0, 1, 1, 2] if name in NAMES else [1, 2, 3])):
        arguments += [parts / "stubs" / need] + ([parts / f"{need}.uses"] if rng.random() < 0.6 else [])
    if rng.random() < (0.6 if name in NAMES else 0.95):
        entries = [
            rng.choice([f"$ORIGIN/../{folder}", f"{root}/{folder}"])
            for folder in rng.sample(FOLDERS, rng.randint(1, 3))
        ]
        arguments += [rng.choice(["--enable-new-dtags", "--disable-new-dtags"]), "-rpath", ":".join(entries)]
    return link(path, *arguments)


def make_tree(rng, root, parts):
    for name in NAMES:
        first, *rest = (root / folder / name for folder in rng.sample(FOLDERS, rng.choice([1, 2, 2, 3])))
        make_library(rng, first, parts, root)
        for path in rest:
            path.parent.mkdir(exist_ok=True)
            kind = rng.random()
            if kind < 0.25:
                path.symlink_to(first)
            elif kind < 0.3:
                path.write_text("not a library\n" * 9)
            elif kind < 0.5:
                for_another_cpu(make_library(rng, path, parts, root))
            else:
                make_library(rng, path, parts, root)
    return make_library(rng, root / "p/top.so", parts, root)


def test_the_model_agrees_with_dlopen(tmp_path):
    make_parts(tmp_path)
    loaded = 0
    for seed in range(TREES):
        rng = random.Random(seed)
        root = tmp_path / f"seed{seed}"
        top = make_tree(rng, root, tmp_path)
        path = ":".join(f"{root}/{folder}" for folder in rng.sample(FOLDERS, rng.randint(0, 2)))
        loaded += check_against_dlopen(top, {"LD_LIBRARY_PATH": path}).status == 0
    assert TREES / 4 < loaded < TREES * 3 / 4, "the trees must test both verdicts"
