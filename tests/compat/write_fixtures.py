"""Writes the fixtures of a release, with its own binary, API and Python package.

Run it in a built checkout of the released commit. docs/compatibility.md has the steps.
"""

import argparse
import os
import re
import tempfile
from pathlib import Path

from releases import HERE, Release
from writer import interfaces, packs, receipts, stores

# They keep git and clang-format from changing a byte.
FREEZING_FILES = {
    ".gitattributes": "* -text -whitespace\n",
    ".clang-format": "DisableFormat: true\n",
    ".clang-format-ignore": "# It refuses UTF-16 even where it is disabled.\npacks/awkward/*\n",
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="the first seven digits of the released commit")
    release = Release(HERE / parser.parse_args().commit)

    if not re.fullmatch("[0-9a-f]{7}", str(release)):
        parser.error("a release is named by seven hexadecimal digits")
    if release.folder.exists():
        parser.error(f"{release.folder} exists, and a release's fixtures never change")

    os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
    for name in ("KERNSEAL_TOKEN", "KERNSEAL_CA", "KERNSEAL_DATABASE"):
        os.environ.pop(name, None)

    release.folder.mkdir()
    for name, text in FREEZING_FILES.items():
        (release.folder / name).write_text(text)

    with tempfile.TemporaryDirectory() as temporary:
        for step in (interfaces, packs, stores, receipts):
            print(step.__name__, flush=True)
            step.write(release, Path(temporary))


if __name__ == "__main__":
    main()
