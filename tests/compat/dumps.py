"""A store as SQL text, and back."""

import sqlite3
from contextlib import closing

# What a SQLite file holds beside its tables.
_PRAGMAS = ("application_id", "user_version", "journal_mode")
# Comments, and commands that only a psql with the latest fixes knows.
_LEFT_OUT = ("--", "\\restrict ", "\\unrestrict ")


def dump_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        lines = []
        for pragma in _PRAGMAS:
            (value,) = database.execute(f"PRAGMA {pragma}").fetchone()
            lines.append(f"PRAGMA {pragma} = {value};")
        lines.extend(database.iterdump())

    return "\n".join(lines) + "\n"


def load_sqlite(path, dump):
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(dump)


def dump_postgres(postgres, url):
    """`Postgres.load` reads it."""
    lines = postgres.dump(url).splitlines()
    return "".join(f"{line}\n" for line in lines if line and not line.startswith(_LEFT_OUT))
