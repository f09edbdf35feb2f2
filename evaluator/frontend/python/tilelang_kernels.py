"""TileLang: it lowers each kernel to CUDA with a host launcher, which is built as an extension is.

Its launches then reach the recording through the stand-in CUDA runtime.
"""

import ctypes
import importlib
import json
import os
import sys
from collections.abc import Callable, Collection
from types import SimpleNamespace
from typing import Any

from .autotune import Tunables
from .disguise import GPU
from .extension.files import replaced
from .extension.host import BuildError, Host, Options, Sources
from .messages import Json, Target

UNIT = "tilelang_kernel.cu"
# The launcher's functions are looked up by name, and an extension hides all that it does not mark.
EXPORTED = '#define TL_EXPORT __attribute__((visibility("default")))\n'
# These warnings are of its headers and of generated code, which the submitter cannot mend.
QUIET = "#pragma nv_diag_suppress 177, 550, 1444, 2361, 20012\n"

ENVIRONMENT = {
    "TILELANG_DISABLE_CACHE": "1",
    "TILELANG_PRINT_ON_COMPILATION": "0",
    # TVM would otherwise compile a helper for PyTorch as it is imported.
    "TVM_FFI_DISABLE_TORCH_C_DLPACK": "1",
    # These must exist, though nothing is written there.
    "HOME": "/",
    "TILELANG_CACHE_DIR": "/",
}


def load_if_named(sources: Collection[bytes], target: Target) -> "TileLang | None":
    """None too if it is missing or broken. The submission's own import then fails."""
    if not any(b"tilelang" in source for source in sources):
        return None

    try:
        return TileLang(target)
    except Exception:
        sys.modules["tilelang"] = None  # type: ignore[assignment]
        return None


def module_of(name: str) -> Any:
    """Some of TileLang's modules have functions that hide them from a plain import."""
    return importlib.import_module(f"tilelang.{name}")


class TileLang:
    """Making one imports TileLang, which takes seconds, and patches it for good."""

    def __init__(self, target: Target) -> None:
        self._target = {"kind": "cuda", "arch": target.architecture}

        os.environ.update(ENVIRONMENT, TILELANG_DEFAULT_TARGET=json.dumps(self._target))
        # It makes its cache's folders even when the cache is off.
        with replaced(os, "makedirs", lambda *_, **__: None):
            self._kernel_class = module_of("jit.kernel").JITKernel

        cython = module_of("jit.adapter.cython.adapter")
        cython._device_providers = lambda: (lambda: GPU, lambda _: 0)

        module_of("jit").cached = self._compile
        module_of("contrib.cc").get_cplus_compiler = lambda: "g++"
        module_of("jit.adapter.libgen").LibraryGenerator.compile_lib = lambda *_, **__: None
        self._lower_each_kernel_once()

    def install(self, host: Host, tunables: Tunables) -> None:
        """For one scope's recording."""
        generator = module_of("jit.adapter.libgen").LibraryGenerator
        generator.load_lib = lambda own, *_: self._build(host, own)
        module_of("autotuner.tuner").AutoTuner.run = lambda tuner, *_, **__: tune(tuner, tunables)

    def _compile(self, func: Any, out_idx: Any = None, **options: Any) -> Any:
        """Whatever target and back end were asked for. The cython one writes a launcher in C++."""
        return self._kernel_class(
            func,
            out_idx,
            execution_backend="cython",
            target=self._target,
            pass_configs=options.get("pass_configs"),
            compile_flags=options.get("compile_flags"),
        )

    def _lower_each_kernel_once(self) -> None:
        """The submission is executed afresh for each scope, and may compile on every call."""
        lower: Callable[..., Any] = self._kernel_class._compile_artifact
        lowered: dict[str, Any] = {}

        def lower_once(kernel: Any, function: Any, passes: Json, *rest: Any) -> Any:
            key = function.script(show_meta=True) + repr(passes)
            if key not in lowered:
                lowered[key] = lower(kernel, function, passes, *rest)
            return lowered[key]

        self._kernel_class._compile_artifact = lower_once

    def _build(self, host: Host, generator: Any) -> ctypes.CDLL:
        flags = " ".join(generator.compile_flags or []).split()
        asks_for_fast_math = (generator.pass_configs or {}).get("tl.enable_fast_math", False)
        options = Options(
            fast_math=bool(asks_for_fast_math) or "--use_fast_math" in flags,
            defines=tuple(flag[2:] for flag in flags if flag.startswith("-D")),
        )

        source = QUIET + generator.lib_code.replace("#define TL_EXPORT\n", EXPORTED)
        try:
            return host.build(Sources({UNIT: source}, (UNIT,), options))
        except BuildError as error:
            cause = next((line for line in error.log.splitlines() if "error" in line), "")
            raise RuntimeError(f"nvcc refuses what TileLang generated: {cause}") from None


def tune(tuner: Any, tunables: Tunables) -> SimpleNamespace:
    """Stands in for TileLang's autotuner, which too passes over whatever does not compile."""
    configs = tuner.configs
    if callable(configs):
        arguments, named = tuner._kernel_parameters
        configs = configs(*arguments, **dict(named))

    compile_with, _ = tuner._ensure_jit_functions()
    kernels: dict[int, Any] = {}

    def fits(index: int) -> bool:
        try:
            kernels[index] = compile_with(**configs[index])
        except Exception:
            return False
        return True

    texts = [", ".join(f"{name}={value}" for name, value in each.items()) for each in configs]
    name = getattr(tuner.fn, "__name__", None) or tuner.fn.orig_func.__name__
    chosen = tunables.choose(name, texts, fits)

    kernel = kernels.get(chosen) or compile_with(**configs[chosen])
    return SimpleNamespace(kernel=kernel, config=configs[chosen], latency=0.0, ref_latency=None)
