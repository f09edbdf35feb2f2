"""triton.autotune with nothing to measure: it offers its configurations, and the judge chooses.

A tuner for which the request has no choice, or one that does not fit, takes its first that does.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources

from ...problem import limits
from .messages import Json
from .recording import Recording
from .report import Report, cut

# Triton's own, from before `install` replaces it.
PRUNE_CONFIGS = Autotuner.prune_configs

# The worker drops a tunable whose name, with its number, has over 100 bytes.
MAX_NAME_CHARACTERS = 80


def fits(tuner: Any, config: Any, options: Json) -> bool:
    """False for the errors on which Triton's autotuner, too, passes over a configuration."""
    options = {**options, **config.all_kwargs(), "warmup": True}
    if config.pre_hook is not None:
        config.pre_hook({**tuner.nargs, **options})

    try:
        kernel = tuner.fn.run(*tuner.nargs.values(), **options)
        kernel._init_handles()
    except (OutOfResources, CompileTimeAssertionFailure):
        return False
    return True


def describe(config: Any) -> str:
    settings = config.all_kwargs()
    if settings.get("num_ctas") == 1:
        del settings["num_ctas"]
    return ", ".join(f"{name}={value}" for name, value in settings.items())


class Tunables:
    """What can be tuned in one scope, of any language, and which configuration each takes."""

    def __init__(self, choices: Mapping[str, int], report: Report) -> None:
        self._choices = choices
        self._report = report
        self._uses: Counter[str] = Counter()
        # Each is a Tunable of child.proto, but for its scope.
        self.met: list[Json] = []

    def choose(self, kernel: str, texts: list[str], fits: Callable[[int], bool]) -> int:
        """Gives an index into `texts`, in which a configuration that was pruned is empty.

        If none fits, it is the first, whose launch then says what is wrong.
        """
        kernel = cut(kernel, MAX_NAME_CHARACTERS)
        self._uses[kernel] += 1
        name = kernel if self._uses[kernel] == 1 else f"{kernel}#{self._uses[kernel]}"

        offered = [index for index, text in enumerate(texts) if text]
        wanted_first = sorted(offered, key=lambda index: index != self._choices.get(name))
        chosen = next(filter(fits, wanted_first), offered[0])

        if len(texts) > limits.CONFIGURATIONS:
            self._report.note(
                f"Only the first {limits.CONFIGURATIONS} configurations of {kernel} are tuned."
            )
        if len(offered) > 1:
            kept = texts[: limits.CONFIGURATIONS]
            self.met.append({"name": name, "configurations": kept, "chosen": chosen})
        return chosen


def install(tunables: Tunables, recording: Recording) -> None:
    """Patches Triton's autotuner for one scope's recording."""

    def choose(tuner: Any, options: Json) -> list[Any]:
        # Pruning may make new configurations, which then follow the declared ones.
        surviving = list(PRUNE_CONFIGS(tuner, options))
        configs = [*tuner.configs, *(each for each in surviving if each not in tuner.configs)]
        texts = [describe(each) if each in surviving else "" for each in configs]

        with recording.diverting_steps():
            chosen = tunables.choose(
                tuner.base_fn.__name__, texts, lambda index: fits(tuner, configs[index], options)
            )

        # With only one, newer Tritons would skip `reset_to_zero` along with the measuring.
        return [configs[chosen]] * 2

    def without_cache(tuner: Any, key: Any, configs: Any, benchmark: Any) -> bool:
        benchmark()
        return False

    Autotuner.prune_configs = choose
    Autotuner.check_disk_cache = without_cache
    Autotuner._bench = lambda *_, **__: [0.0]
