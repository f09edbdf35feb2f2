"""The package's exceptions."""


class KernsealError(Exception):
    """kernseal or its caller failed. What a kernel did is a Verdict."""


class ServiceError(KernsealError):
    """A failed call. `code` is the name of its gRPC status, such as "NOT_FOUND"."""

    def __init__(self, code: str, message: str) -> None:
        # Unpickling calls the constructor with what the base class was given, so it gets both.
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class BadReceipt(KernsealError):
    """The receipt is damaged, changed, signed by another key, or for other sources."""


class NoReward(KernsealError):
    """The verdict says too little of the kernel to become a number."""


class NoJudgement(NoReward):
    """The fault is the machine's, the service's or the old side's."""


class NotTimed(NoReward):
    """The kernel was emulated, or only checked."""
