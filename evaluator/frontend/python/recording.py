"""The memory and the steps of one scope, and the LaunchList that they become."""

import bisect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from ...launch.schemas import listed_name, only_moves_data
from ...problem import limits
from .idle_statistics import leave_out_idle_statistics
from .messages import Json, Scope
from .numbering import Numbering
from .preparation import Preparation
from .report import Report
from .steps import Allocation, Place, Step, Table, allocations_in

# For __init__ and for the first call, which may warm up several times.
MOST_EARLIER_STEPS = 16 * limits.STEPS


class Recording:
    """Collects the steps of one scope. One that breaks a rule is refused as INVALID_PLAN.

    Steps are timed, but for those within `untimed` and those before `end_prepare`.
    """

    def __init__(
        self,
        scope: Scope,
        report: Report,
        max_scratch_bytes: int,
        make_address: Callable[[int, Allocation], int],
    ) -> None:
        """`make_address` gets a number and its allocation. It gives ever higher addresses, or 0."""
        self._scope = scope
        self._report = report
        self._max_scratch_bytes = max_scratch_bytes
        self._make_address = make_address

        # Those that have addresses, by their numbers.
        self.addressed: list[Allocation] = []
        self._workspace: Allocation | None = None

        self._earlier: list[Step] = []
        self._declared: list[Step] = []
        self._steps: list[Step] = []
        self._most_steps = limits.STEPS
        # Hears of each step once it is added.
        self.listener: Callable[[Step], None] = lambda _: None

    # Memory

    def address(self, allocation: Allocation) -> int:
        if allocation.address == 0:
            allocation.address = self._make_address(len(self.addressed), allocation)
            if allocation.address == 0:
                self._refuse(f"a tensor of {allocation.bytes} bytes fits no GPU")
            self.addressed.append(allocation)
        return allocation.address

    def place(self, address: int) -> Place | None:
        """None unless the address lies in an allocation, or at its end."""
        count = bisect.bisect_right(self.addressed, address, key=lambda each: each.address)
        if count == 0:
            return None

        allocation = self.addressed[count - 1]
        offset = address - allocation.address
        return Place(allocation, offset) if offset <= allocation.bytes else None

    def free(self, allocation: Allocation) -> None:
        """Lets later tensors have its memory."""
        allocation.is_freed = True
        allocation.freed_after = self._steps[-1] if self._steps else None

    def workspace(self, size: int) -> Place:
        """Memory that lasts for one launch, and that all launches therefore share."""
        if self._workspace is None:
            self._workspace = Allocation(size)
        self._workspace.bytes = max(self._workspace.bytes, size)
        return Place(self._workspace)

    # Steps

    def add(self, step: Step) -> None:
        """The step's allocations lose their known values, as far as it writes them."""
        if len(self._declared) + len(self._steps) >= self._most_steps:
            self._refuse(
                f"there are more than {limits.STEPS} launches, operators, fills and copies"
            )

        for allocation in step.writes:
            if not allocation.writable and not step.is_launch:
                self._refuse(f"`{allocation.name}` is an input, and cannot be written")
            allocation.values = None
            step.updates_statistic |= allocation.is_statistic and not step.is_launch

        step.where = self._report.running_line()
        self._steps.append(step)
        self.listener(step)

    def launch(self, fields: Json) -> None:
        given = list(allocations_in(fields))
        self.add(Step({"launch": fields}, reads=given, writes=given))

    def fill(self, to: Place, size: int, byte: int) -> None:
        # An autotuner's reset_to_zero often repeats what the wrapper has just done.
        fields = {"fill": {"to": to, "bytes": str(size), "value": byte}}
        if not self._is_repeated(fields, byte):
            self.add(self._writing(fields, to, size, []))

    def copy(self, to: Place, source: Place | Table, size: int) -> None:
        if to == source:
            return

        is_in_same = isinstance(source, Place) and to.allocation is source.allocation
        if is_in_same and abs(to.offset - getattr(source, "offset", 0)) < size:
            self._refuse("the two sides of a copy overlap")

        fields = {"copy": {"to": to, "from": source, "bytes": str(size)}}
        self.add(self._writing(fields, to, size, list(allocations_in(source))))

    def upload_constant(self, allocation: Allocation, table: Table) -> None:
        """Gives a new allocation its values, without being timed."""
        to = Place(allocation)
        fields = {"copy": {"to": to, "from": table, "bytes": str(allocation.bytes)}}
        self._earlier.append(self._writing(fields, to, allocation.bytes, []))

    @contextmanager
    def diverting_steps(self) -> Iterator[list[Step]]:
        """The steps that are added within go to the list that it gives, and nowhere else."""
        outer = self._steps
        self._steps = []
        try:
            yield self._steps
        finally:
            self._steps = outer

    @contextmanager
    def untimed(self) -> Iterator[None]:
        """Of the steps within, only those are kept that later ones turn out to need."""
        self._most_steps = MOST_EARLIER_STEPS
        with self.diverting_steps() as steps:
            yield

        self._earlier += steps
        self._most_steps = limits.STEPS
        self._workspace = None

    def end_prepare(self) -> None:
        """Makes the steps so far the end of the list's `prepare`, which is not timed."""
        self._declared = self._steps
        self._steps = []
        self._workspace = None

    # The result

    def is_used(self, allocation: Allocation) -> bool:
        return any(allocation in step.allocations for step in self._declared + self._steps)

    def adopt(self, scratch: Allocation, output: Allocation) -> bool:
        """Makes scratch the output itself, if it can be."""
        is_written = any(scratch in step.writes for step in self._steps)
        if not scratch.is_scratch or scratch.bytes != output.bytes or not is_written:
            return False

        # An output cannot be prepared. One that is only filled before is filled in the timed steps.
        preparing = [step for step in self._prepare() if scratch in step.allocations]
        if any("fill" not in step.fields or step in self._declared for step in preparing):
            return False
        self._steps[:0] = preparing

        scratch.index = output.index
        return True

    @property
    def falls_back_on_pytorch(self) -> bool:
        """Whether PyTorch computes in the timed steps, or no kernel does."""
        operators = [step.operator for step in self._steps if step.operator]
        has_kernel = any(step.is_launch for step in self._steps)
        return not has_kernel or not all(map(only_moves_data, operators))

    def launch_list(self) -> Json:
        for step in self._declared + self._steps:
            self._check_operator(step)

        leave_out_idle_statistics(self._steps)
        prepare, timed = self._split()
        if len(prepare) + len(timed) > limits.STEPS:
            self._refuse(f"with those that prepare, there are more than {limits.STEPS} steps")
        self._drop_unused_results(prepare + timed)

        launch_list = Numbering(len(self._scope.tensors), prepare, timed).launch_list
        self._check_scratch([int(scratch["bytes"]) for scratch in launch_list["scratch"]])
        return launch_list

    def _prepare(self) -> list[Step]:
        return Preparation(self._earlier, self._declared, self._steps, self._report).steps

    def _split(self) -> tuple[list[Step], list[Step]]:
        """The untimed steps, and the timed ones."""
        prepare = self._prepare()
        has_weights = any(tensor.weight for tensor in self._scope.tensors)
        launches = [position for position, step in enumerate(prepare) if step.is_launch]
        if has_weights or not launches:
            return prepare, self._steps

        self._report.note(
            "This problem has no weights, so a kernel that makes a table is timed on every call."
        )
        return prepare[: launches[0]], prepare[launches[0] :] + self._steps

    def _drop_unused_results(self, steps: list[Step]) -> None:
        """PyTorch then keeps them in its workspace."""
        read = {allocation for step in steps for allocation in step.reads}
        for step in steps:
            results = step.fields["call"]["results"] if step.operator else []
            for position, result in enumerate(results):
                made = next(allocations_in(result), None)
                if made is not None and made.is_scratch and made not in read:
                    results[position] = {}
                    step.writes = [each for each in step.writes if each is not made]

    def _check_operator(self, step: Step) -> None:
        if step.objection:
            message = f"{step.caller} {step.objection}, so it cannot be a step"
            self._report.refuse("FORBIDDEN", message, step.where, exact=True)

        libraries = self._scope.libraries
        name = listed_name(step.operator)
        if not name or libraries.all or name in libraries.operators or only_moves_data(name):
            return

        allowed = ", ".join(["move data", *libraries.operators])
        message = (
            f"{step.caller} computes in PyTorch, with {name}. Here PyTorch may only: {allowed}"
        )
        self._report.refuse("FORBIDDEN", message, step.where, exact=True)

    def _check_scratch(self, sizes: list[int]) -> None:
        if len(sizes) > limits.SCRATCH_TENSORS:
            self._refuse(f"{len(sizes)} scratch tensors are more than {limits.SCRATCH_TENSORS}")
        if sum(sizes) > self._max_scratch_bytes:
            self._refuse(f"{sum(sizes)} bytes of scratch are more than {self._max_scratch_bytes}")

    def _writing(self, fields: Json, to: Place, size: int, reads: list[Allocation]) -> Step:
        written = to.allocation
        return Step(fields, reads, [written], [written] if size == written.bytes else [])

    def _is_repeated(self, fill: Json, byte: int) -> bool:
        """Whether this fill is there already, with only fills of the same byte after it."""
        for earlier in reversed(self._steps):
            if earlier.fields == fill:
                return True
            if "fill" not in earlier.fields or earlier.fields["fill"]["value"] != byte:
                return False
        return False

    def _refuse(self, message: str) -> NoReturn:
        self._report.refuse("INVALID_PLAN", message)
