"""Install conda-forge packages into a folder with py-rattler, for machines without micromamba."""

import argparse
import asyncio
from pathlib import Path
from typing import Any

import rattler


async def install(prefix: Path, specs: list[str], platform: Any, with_dependencies: bool) -> None:
    machine = rattler.VirtualPackage.detect()
    platforms = [rattler.Platform(platform), rattler.Platform("noarch")]
    if with_dependencies:
        records = await rattler.solve(["conda-forge"], specs, platforms=platforms, virtual_packages=machine)
    else:
        records = []
        for spec in specs:
            found = await rattler.Gateway().query(["conda-forge"], platforms, [spec], recursive=False)
            records.append(min((record for group in found for record in group), key=lambda r: r.size or 0))
    await rattler.install(records, prefix, platform=platforms[0], show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--platform", required=True)
    parser.add_argument("--no-deps", action="store_true")
    parser.add_argument("specs", nargs="+")
    arguments = parser.parse_args()
    asyncio.run(install(arguments.prefix, arguments.specs, arguments.platform, not arguments.no_deps))
