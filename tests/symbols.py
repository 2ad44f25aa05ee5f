"""What an ELF file needs and offers, as binutils reads it. It reads any architecture's."""

import re

from harness import ROOT, run


def readelf(*arguments):
    result = run("readelf", "--wide", *arguments, env={"LC_ALL": "C"})
    assert result.status == 0, result.stderr
    return result.stdout


def dynamic(file, tag):
    """The values of a tag such as NEEDED."""
    return re.findall(rf"\({tag}\).*\[(.*)\]", readelf("--dynamic", file))


def newest_needed(file, series):
    """The highest version of a series such as GLIBC that it asks for, or () if it asks for none."""
    needs = readelf("--version-info", file).partition("Version needs")[2]
    numbers = re.findall(rf"Name: {series}_([0-9.]+)", needs)
    return max((tuple(map(int, number.split("."))) for number in numbers), default=())


def exports(file):
    """Each name that it defines for others, demangled, with its version."""
    rows = (line.split(maxsplit=7) for line in readelf("--dyn-syms", "--demangle", file).splitlines())
    defined = [row[7] for row in rows if len(row) == 8 and row[6].isdigit() and row[4] != "LOCAL"]
    return dict(name.partition("@@")[::2] for name in defined)


def public_api():
    """The names that the headers mark for export: C's, and C++'s classes and functions."""

    def marked(headers):
        text = re.sub(r"//.*|/\*(?s:.*?)\*/|^#.*", "", "".join(map(read, headers)), flags=re.MULTILINE)
        classes = re.findall(r"(?:class|struct) ORTKIT_API (\w+)", text)
        return {
            *classes,
            *re.findall(r"(?<!class )(?<!struct )ORTKIT_\w*API\b[^;(]*?(\w+|operator\W+)\(", text),
        }

    def read(header):
        return header.read_text()

    folder = ROOT / "include/ortkit"
    # Those of image_file.hpp are in a static library of their own.
    return marked(folder.glob("*.h")), marked(h for h in folder.glob("*.hpp") if h.stem != "image_file")


def assert_exports_only_the_public_api(library):
    c_names, cxx_names = public_api()
    found = exports(library)
    assert {name for name, version in found.items() if version == "ORTKIT_C"} == c_names
    owners = set()
    for name, version in found.items():
        if version != "ORTKIT_C":
            member = re.match(r"(?:[a-z ]+ for )?ortkit::(operator\W+(?=\()|\w+)", name)
            assert member, name
            assert version.startswith("ORTKIT_CXX_"), name
            owners.add(member[1])
    assert owners == cxx_names
