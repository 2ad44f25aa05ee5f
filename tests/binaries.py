"""Makes small native libraries: ELF with the system's compiler, and PE and Mach-O byte by byte."""

import os
import struct
import subprocess
import tempfile
from pathlib import Path


def elf(
    path,
    *,
    defines=(),
    uses=(),
    needs=(),
    soname=True,
    rpath=None,
    runpath=None,
    version=None,
    code="",
    flags=(),
):
    """A library of functions that return 0. Each of `needs` is a Path, or a name to make a stub for."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        source = code + "".join(f"int {name}(void) {{ return 0; }}\n" for name in defines)
        source += "".join(f"int {name}(void);\nint (*const uses_{name})(void) = {name};\n" for name in uses)
        command = [
            os.environ.get("CC", "cc"),
            "-shared",
            "-fPIC",
            "-nostdlib",
            "-o",
            path,
            "-xc",
            "-",
            "-xnone",
            "-Wl,--no-as-needed",
        ]
        command += [need if isinstance(need, Path) else _stub(need) for need in needs]
        if soname:
            command.append(f"-Wl,-soname,{path.name if soname is True else soname}")
        if rpath:
            command.append(f"-Wl,--disable-new-dtags,-rpath,{rpath}")
        if runpath:
            command.append(f"-Wl,--enable-new-dtags,-rpath,{runpath}")
        if version:
            script = Path(scratch, "versions")
            script.write_text(f"{version} {{ global: *; }};")
            command.append(f"-Wl,--version-script,{script}")
        subprocess.run([*command, *flags], input=source.encode(), check=True)
    return path


_STUBS = tempfile.TemporaryDirectory()


def _stub(name):
    path = Path(_STUBS.name, name.replace("/", "_"))
    return path if path.exists() else elf(path, soname=name)


def for_another_cpu(path):
    """Marks an ELF file as s390x's."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<H", content, 18, 22)
    path.write_bytes(content)
    return path


def gpu_code(*targets):
    """C source for a fat binary with one entry for each target, such as "sm_90a" or "compute_80"."""
    entries = b""
    for target in targets:
        kind, number = target.split("_")
        flags = {"a": 0x100000, "f": 0x200000}.get(number[-1], 0)
        header = struct.pack(
            "<HHIQ12xI8xQ", 1 if kind == "compute" else 2, 0x101, 64, 8, int(number.rstrip("af")), flags
        )
        entries += header.ljust(64 + 8, b"\0")
    content = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    numbers = ",".join(map(str, content))
    return f'__attribute__((section(".nv_fatbin"), used)) const unsigned char fat[] = {{{numbers}}};\n'


def _write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


PE_MACHINES = {"x86_64": 0x8664, "aarch64": 0xAA64, "x86": 0x14C}


def pe(
    path,
    *,
    imports=None,
    delayed=None,
    exports=(),
    machine="x86_64",
    version=None,
    linker=(14, 0),
    strings=(),
    program=False,
):
    """A DLL of one section. `imports` and `delayed` map each DLL to its names and ordinals."""
    base = 0x1000
    word = "I" if machine == "x86" else "Q"
    data = bytearray(8)

    def put(content):
        data.extend(bytes(-len(data) % 8))
        data.extend(content)
        return base + len(data) - len(content)

    def text(name):
        return put(name.encode() + b"\0")

    def thunks(symbols):
        by_ordinal = 1 << (struct.calcsize(word) * 8 - 1)
        entries = [by_ordinal | name if isinstance(name, int) else text("\0\0" + name) for name in symbols]
        return put(struct.pack(f"<{len(entries) + 1}{word}", *entries, 0))

    directories = [0] * 16
    if imports:
        rows = [
            struct.pack("<5I", thunks(names), 0, 0, text(dll), thunks(names))
            for dll, names in imports.items()
        ]
        directories[1] = put(b"".join(rows) + bytes(20))
    if delayed:
        rows = [struct.pack("<5I12x", 1, text(dll), 0, 0, thunks(names)) for dll, names in delayed.items()]
        directories[13] = put(b"".join(rows) + bytes(32))
    if exports:
        count = len(exports)
        functions = put(struct.pack(f"<{count}I", *[base] * count))
        names = put(struct.pack(f"<{count}I", *map(text, exports)))
        ordinals = put(struct.pack(f"<{count}H", *range(count)))
        directories[0] = put(struct.pack("<16x6I", 1, count, count, functions, names, ordinals))
    if version:
        info = put(struct.pack("<40xII4H", 0xFEEF04BD, 0x10000, version[1], version[0], 0, version[2]))
        levels = [(16, 0x80000018), (1, 0x80000030), (0x409, 0x48)]
        directories[2] = put(
            b"".join(struct.pack("<14xHII", 1, *level) for level in levels) + struct.pack("<II8x", info, 56)
        )
    for string in strings:
        text(string)

    optional = struct.pack("<HBB", 0x10B if word == "I" else 0x20B, *linker).ljust(
        92 if word == "I" else 108, b"\0"
    )
    optional += struct.pack("<I", 16) + b"".join(
        struct.pack("<II", address, 8 if address else 0) for address in directories
    )
    head = b"MZ".ljust(60, b"\0") + struct.pack("<I", 64) + b"PE\0\0"
    head += (
        struct.pack("<HH12xHH", PE_MACHINES[machine], 1, len(optional), 0x2 if program else 0x2002) + optional
    )
    head += struct.pack("<8s4I16x", b".rdata", len(data), base, len(data), 512)
    return _write(path, head.ljust(512, b"\0") + data)


MACH_CPUS = {"x86_64": 0x1000007, "aarch64": 0x100000C}


def macho(path, *, needs=None, weak=(), rpaths=(), exports=(), cpus=("aarch64",), program=False):
    """A dylib, universal if it has several `cpus`. `needs` maps install names to the symbols used."""

    def command(kind, fields, name):
        body = (fields + name.encode()).ljust((len(fields) + len(name) + 12) // 8 * 8 + 4, b"\0")
        return struct.pack("<III", kind, 12 + len(body), 12 + len(fields)) + body

    needs = needs or {}
    commands = [] if program else [command(0xD, bytes(12), "@rpath/" + Path(path).name)]
    commands += [command(0xC, bytes(12), name) for name in needs]
    commands += [command(0x80000018, bytes(12), name) for name in weak]
    commands += [command(0x8000001C, b"", folder) for folder in rpaths]
    symbols = [(name, 0x0F, 0) for name in exports]
    symbols += [
        (name, 0x01, ordinal << 8) for ordinal, names in enumerate(needs.values(), 1) for name in names
    ]
    table, names = b"", b"\0"
    for name, kind, description in symbols:
        table += struct.pack("<IBBHQ", len(names), kind, 0, description, 0)
        names += name.encode() + b"\0"
    size = sum(map(len, commands)) + 24
    commands.append(struct.pack("<6I", 2, 24, 32 + size, len(symbols), 32 + size + len(table), len(names)))

    def part(cpu):
        header = struct.pack(
            "<8I", 0xFEEDFACF, MACH_CPUS[cpu], 0, 2 if program else 6, len(commands), size, 0x80, 0
        )
        return header + b"".join(commands) + table + names

    if len(cpus) == 1:
        return _write(path, part(cpus[0]))
    length = len(part(cpus[0]))
    rows = [struct.pack(">5I", MACH_CPUS[cpu], 0, 64 + i * length, length, 0) for i, cpu in enumerate(cpus)]
    header = struct.pack(">II", 0xCAFEBABE, len(cpus)) + b"".join(rows)
    return _write(path, header.ljust(64, b"\0") + b"".join(map(part, cpus)))
