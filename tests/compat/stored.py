"""A release's store and keys, put back as its operator had them."""

import shutil

import dumps
import seeded


class Stored:
    """It is in PostgreSQL if `postgres` is given, and otherwise in the state folder."""

    def __init__(self, release, state, postgres=None):
        kind = "postgres" if postgres else "sqlite"
        dump = (release.folder / f"stores/{kind}.sql").read_text()

        self.state = state
        # What the released server said of it.
        self.answers = release.read(f"stores/{kind}.json")
        # The options that a server needs beside --state.
        self.options = []

        seeded.write_secrets(state)
        shutil.copy(release.folder / "keys/old-keys.pem", state)

        if postgres:
            url = postgres.new_database()
            postgres.load(url, dump)
            self.options = ["--database", url]
        else:
            dumps.load_sqlite(state / "store.sqlite", dump)

    def token(self, name):
        """None for "local", who has no token."""
        ids = {token["name"]: token["id"] for token in self.answers["tokens"]}
        return None if name == "local" else seeded.token(ids[name])

    def request(self, submitter, request_id):
        """What was sent under that id, and the `id` of its evaluation."""
        (found,) = [
            request
            for request in self.answers["requests"]
            if (request["submitter"], request["request_id"]) == (submitter, request_id)
        ]
        return found
