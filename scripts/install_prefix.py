"""Installs conda-forge packages into a folder, with no need for conda or micromamba."""

import argparse
import asyncio
import os
from pathlib import Path

import rattler


async def install(prefix: Path, specifications: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specifications, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specifications", nargs="+")
    options = parser.parse_args()
    asyncio.run(install(options.prefix.absolute(), options.specifications))
    # Rattler's threads outlive the installation, and now and then crash an interpreter that is shutting down.
    os._exit(0)
