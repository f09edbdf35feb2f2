"""The front end, unconfined, answering each request in a copy of itself. Tests thus pay for its start only once."""

import importlib
import json
import os
import sys
import traceback

sys.path.append(sys.argv[1])
service = importlib.import_module("kernseal_evaluator.frontend.python.main").load_service()
service.warm_up()
service.send(b"")
while True:
    (length,) = service.LENGTH.unpack(service.read(service.LENGTH.size))
    request = json.loads(service.read(length))
    if os.fork() == 0:
        try:
            service.send(service.answer(request))
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    if os.wait()[1] != 0:
        service.send(b"")
