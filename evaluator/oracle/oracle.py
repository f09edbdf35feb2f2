"""A pack's generator, reference, checker and variants, on the judge's side."""

import hashlib
from typing import Any

import torch

from ..launch.channel import Json
from ..launch.script import PackError, Script, Tensors, results_for
from ..problem import precision
from .arithmetic import Arithmetic
from .batch import Batch
from .reference import Reference

# The others run as they are written.
WIDENED_FILES = ("reference.py", "checker.py")

# This much of the start of each input seeds a generator.
SEED_BYTES_OF_EACH_INPUT = 64


class Oracle:
    """One of those four files, bound to the tensors of a case.

    The tensors must stay mapped for as long as it is run. What the pack's code raises is passed on.
    """

    def __init__(self, script: Script, tensors: Tensors) -> None:
        self._script = script

        self._read: Tensors = {}
        self._written: Tensors = {}
        for declared in script.tensors:
            group = self._written if declared.writable else self._read
            group[declared.name] = tensors[declared.name]

        self._arithmetic = script.keep(lambda: Arithmetic(script, script.file in WIDENED_FILES))
        self._reference = Reference(script, self._arithmetic, tensors)
        precision.allow("fp32")

    def run(self, run: Json) -> None:
        """Fills the writable tensors. `run` is a Run of child.proto."""
        work_of_file = {
            "generator.py": self._generate,
            "reference.py": lambda: self._reference.write_piece(run),
            "checker.py": self._check,
            "variants.py": lambda: self._compute_variant(run["variant"]),
        }
        try:
            self._arithmetic.perform(work_of_file[self._script.file])
        except Exception:
            if not run.get("stressed"):
                raise

            # A reference may refuse unusual inputs. No honest kernel gives NaN throughout, so that
            # launch convicts nobody.
            for tensor in self._written.values():
                tensor.fill_(torch.nan)

    def _generate(self) -> None:
        """The judge has drawn the inputs, and `generate` changes or replaces some of them."""
        torch.manual_seed(seed_from(self._written))
        returned = self._arithmetic.call("generate", self._written)
        if returned is None:
            return

        if not isinstance(returned, dict) or not returned.keys() <= self._written.keys():
            names = ", ".join(self._written)
            raise PackError(f"`generate` must return nothing, or a dict of some of {names}")
        targets = {name: self._written[name] for name in returned}
        results = results_for("generate", list(returned.values()), targets)

        # A result may be a view of an input.
        results = [result.clone() for result in results]
        for target, result in zip(targets.values(), results, strict=True):
            target.copy_(result)

    def _check(self) -> None:
        returned = self._arithmetic.call("check", self._arithmetic.copies(self._read))
        if isinstance(returned, torch.Tensor):
            returned = returned.reshape(-1)

        (errors,) = results_for("check", returned, self._written)
        self._written["errors"].copy_(errors)

    def _compute_variant(self, name: str) -> None:
        """Its answer takes the place of the one that a side gave."""
        batch = Batch(self._script)
        for part in batch.parts:
            given: dict[str, Any] = self._arithmetic.copies(batch.of(self._read, part))
            returned = self._arithmetic.call("variant", given | {"variant": name})

            results = results_for("variant", returned, batch.output_shapes(part))
            targets = batch.of(self._written, part).values()
            for target, result in zip(targets, results, strict=True):
                target.copy_(result)


def seed_from(inputs: Tensors) -> int:
    """A seed that follows from the judge's draw, so that equal draws generate equal inputs."""
    as_bytes = [tensor.view(-1).view(torch.uint8) for tensor in inputs.values()]
    starts = torch.cat([tensor[:SEED_BYTES_OF_EACH_INPUT] for tensor in as_bytes])

    digest = hashlib.sha256(bytes(starts.tolist())).digest()
    return int.from_bytes(digest[:8], "little")
