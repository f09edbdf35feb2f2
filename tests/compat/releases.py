"""The released commits. Each has a folder of fixtures here, named by its first seven digits."""

import json
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Release:
    folder: Path

    def __str__(self):
        return self.folder.name

    @property
    def packs(self):
        return self.folder / "packs"

    @property
    def public_keys(self):
        """The file of the keys that verify all its receipts and exports."""
        return self.folder / "keys/all-keys.pem"

    def read(self, name):
        return json.loads((self.folder / name).read_bytes())

    def write(self, name, value):
        (self.folder / name).write_text(json.dumps(value, indent=1) + "\n")


RELEASES = [Release(folder) for folder in sorted(HERE.glob("[0-9a-f]" * 7))]


def each_key_of(name):
    """The arguments (release, key) of a test, for every key of every release's file `name`."""
    return [(release, key) for release in RELEASES for key in release.read(name)]
