"""verify_receipt.py RECEIPT KEYS SOURCE: prints what the package `kernseal` makes of a receipt."""

import json
import sys
from pathlib import Path

from google.protobuf.json_format import MessageToDict

import kernseal

if __name__ == "__main__":
    receipt, keys, source = map(Path, sys.argv[1:])
    try:
        signed = kernseal.verify_receipt(receipt, keys, sources=source)
    except kernseal.BadReceipt as error:
        answer = {"bad_receipt": str(error)}
    else:
        verdict = MessageToDict(
            signed.verdict.proto,
            preserving_proto_field_name=True,
            always_print_fields_with_no_presence=True,
        )
        answer = {"key_id": signed.key_id, "outcome": signed.verdict.outcome, "verdict": verdict}
    print(json.dumps(answer))
