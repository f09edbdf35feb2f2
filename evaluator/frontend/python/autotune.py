"""triton.autotune with nothing to measure.

It takes the first configuration that survives pruning and fits the GPU.
"""

from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources

from .messages import Json
from .recording import Recording
from .report import Report

# Triton's own, from before `install` replaces it.
PRUNE_CONFIGS = Autotuner.prune_configs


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


def first_that_fits(tuner: Any, configs: list[Any], options: Json) -> Any:
    """If none does, the first, whose launch then says what is wrong."""
    for config in configs:
        if fits(tuner, config, options):
            return config
    return configs[0]


def install(recording: Recording, report: Report) -> None:
    """Patches Triton's autotuner for one scope's recording."""

    def choose(tuner: Any, options: Json) -> list[Any]:
        configs = list(PRUNE_CONFIGS(tuner, options))
        with recording.diverting_steps():
            chosen = first_that_fits(tuner, configs, options)

        settings = ", ".join(f"{name}={value}" for name, value in chosen.all_kwargs().items())
        report.note(
            f"triton.autotune cannot measure here, so {tuner.base_fn.__name__} uses its first "
            f"configuration that fits: {settings}."
        )

        # With only one, newer Tritons would skip `reset_to_zero` along with the measuring.
        return [chosen, chosen]

    def without_cache(tuner: Any, key: Any, configs: Any, benchmark: Any) -> bool:
        benchmark()
        return False

    Autotuner.prune_configs = choose
    Autotuner.check_disk_cache = without_cache
    Autotuner._bench = lambda *_, **__: [0.0]
