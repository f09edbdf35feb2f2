"""Answers the LibraryRequests that ask for a launch to be interpreted."""

import base64
from collections.abc import Sequence

from ...launch.channel import Json
from ..service import MAX_MESSAGE_CHARACTERS
from . import arithmetic
from .bounds import BadAccess, Bounds
from .kernel import Kernel

arithmetic.install()


class Launches:
    """For the tensors of one bound list."""

    def __init__(self, tensors: Sequence[Json], addresses: Sequence[int]) -> None:
        self._bounds = Bounds(tensors, addresses)
        self._kernels: dict[str, Kernel] = {}

    def interpret(self, launch: Json) -> Json:
        """Gives a RunnerReply. The kernel has compiled, so an error is the interpreter's."""
        grid = launch["grid"]
        arguments = [base64.b64decode(each) for each in launch.get("arguments", [])]

        try:
            self._kernel(launch["recipe"]).launch((grid["x"], grid["y"], grid["z"]), arguments)
        except BadAccess as access:
            return {"fault": {"outcome": "MEMORY_FAULT", "message": str(access)}}
        except Exception as error:
            message = f"this needs a GPU. Triton's interpreter stopped at: {root_cause(error)!r}"
            return {
                "fault": {"outcome": "UNSUPPORTED", "message": message[:MAX_MESSAGE_CHARACTERS]}
            }
        return {}

    def _kernel(self, recipe: str) -> Kernel:
        if recipe not in self._kernels:
            self._kernels[recipe] = Kernel(base64.b64decode(recipe))
        return self._kernels[recipe]


def root_cause(error: BaseException) -> BaseException:
    while error.__cause__ is not None:
        error = error.__cause__
    return error
