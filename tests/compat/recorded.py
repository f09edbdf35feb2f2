"""Compares what a release answered with what the present code answers."""

import math

from google.protobuf.json_format import MessageToDict


def every_field(message):
    """As JSON, with the fields that are zero or empty too, so that a change to one shows."""
    return MessageToDict(
        message,
        preserving_proto_field_name=True,
        always_print_fields_with_no_presence=True,
    )


def differences(released, present, path="", tolerance=1e-12):
    """Yields a line for each value that is lost or changed. A new field is no difference.

    The relative tolerance is for the last bits of another machine's mathematical functions.
    """
    if isinstance(released, dict) and isinstance(present, dict):
        for key, value in released.items():
            if key in present:
                yield from differences(value, present[key], f"{path}/{key}", tolerance)
            else:
                yield f"{path}/{key} is lost"

    elif isinstance(released, list) and isinstance(present, list):
        if len(released) != len(present):
            yield f"{path} had {len(released)} items, and has {len(present)}"
        for index, (old, new) in enumerate(zip(released, present, strict=False)):
            yield from differences(old, new, f"{path}/{index}", tolerance)

    elif not _is_same(released, present, tolerance):
        yield f"{path} was {released!r:.200}, and is {present!r:.200}"


def _is_same(released, present, tolerance):
    if isinstance(released, float) and isinstance(present, float):
        return math.isclose(released, present, rel_tol=tolerance)
    return released == present


def assert_kept(released, present, **options):
    __tracebackhide__ = True
    found = list(differences(released, present, **options))
    assert not found, "\n".join(found)
