"""The steps of write_fixtures.py. Each is `write(release, scratch)`, with a folder to work in."""

from pathlib import Path

INPUTS = Path(__file__).resolve().parent / "inputs"
