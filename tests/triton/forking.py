"""The front end, unconfined, answering each request in a copy of itself.

Tests thus pay for its start only once. The argument is the folder that holds kernseal_evaluator.
"""

import importlib
import os
import sys
import traceback


def answer_and_exit(service, request):
    try:
        service.answer(request)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def main():
    sys.path.append(sys.argv[1])
    service = importlib.import_module("kernseal_evaluator.frontend.python.main").load_service()
    service.warm_up()
    service.send(b"")

    while True:
        request, _ = service.receive()
        if os.fork() == 0:
            answer_and_exit(service, request)

        # An empty reply tells the harness that the copy crashed.
        _, status = os.wait()
        if status != 0:
            service.send(b"")


if __name__ == "__main__":
    main()
