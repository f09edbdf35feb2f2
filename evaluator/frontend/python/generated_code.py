"""Stands in for what the output of torch.compile or Helion imports, so that it runs as it is."""

import functools
import linecache
import sys
import tempfile
from collections.abc import Callable, Collection
from types import ModuleType
from typing import Any

import torch
import triton
from triton.runtime.errors import OutOfResources

from .autotune import Tunables, describe
from .device import returning
from .disguise import GPU


class InductorKernel:
    """A kernel with Inductor's configurations for it, among which the judge chooses."""

    def __init__(
        self, function: Any, configs: list[Any], metas: tuple[Any, Any], tunables: Tunables
    ) -> None:
        self._function = function
        self._configs = configs
        self._triton_meta, self._inductor_meta = metas
        self._tunables = tunables

    @functools.cached_property
    def _config(self) -> Any:
        def fits(index: int) -> bool:
            try:
                self._compile(self._configs[index])._init_handles()
            except OutOfResources:
                return False
            return True

        texts = [describe(config) for config in self._configs]
        return self._configs[self._tunables.choose(self._function.__name__, texts, fits)]

    def run(self, *arguments: Any, stream: Any = None) -> None:
        """The call leaves out what the configuration sets, and may end with the grid's numbers."""
        from torch._inductor.runtime.triton_heuristics import GridExpr

        parameters = self._function.arg_names
        names = [name for name in parameters if name not in self._config.kwargs]
        if len(arguments) < len(names):
            names = [name for name in names if name not in self._triton_meta["constants"]]
        names += self._inductor_meta.get("extra_launcher_args", [])

        values = self._constants(self._config) | dict(zip(names, arguments, strict=False))
        grid = GridExpr.from_meta(self._inductor_meta, self._config).eval_slow(values)
        self._compile(self._config)[grid](*(values[name] for name in parameters))

    def _constants(self, config: Any) -> dict[str, Any]:
        given = {**self._triton_meta["constants"], **config.kwargs}
        return {name: value for name, value in given.items() if name in self._function.arg_names}

    def _compile(self, config: Any) -> Any:
        meta = self._triton_meta
        constants = self._constants(config)
        signature = {
            name: "constexpr" if name in constants else meta["signature"][name]
            for name in self._function.arg_names
        }

        source = triton.compiler.ASTSource(self._function, signature, constants, meta["configs"][0])
        options = {"num_warps": config.num_warps, "num_stages": config.num_stages}
        options["enable_fp_fusion"] = meta.get("enable_fp_fusion", True)
        return triton.compile(source, options=options)


def load_kernel(_compiler: Any, name: str, source: str, device_str: str = "cuda") -> Any:
    """For AsyncCompile.triton, which would write a file and start processes."""
    file = f"<{name}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)

    scope = {"__name__": name, "__file__": file}
    exec(compile(source, file, "exec", dont_inherit=True), scope)
    return scope[name]


def grid_of(*counts: int) -> Callable[[dict[str, Any]], tuple[int, ...]]:
    """Output of PyTorch 2.6 and before imports this, as `grid`. The last count is that of x."""
    sides = list(zip(reversed(counts), ("XBLOCK", "YBLOCK", "ZBLOCK"), strict=False))
    return lambda meta: tuple(triton.cdiv(count, meta.get(block, 1)) for count, block in sides)


def reinterpret(tensor: torch.Tensor, sizes: Any, strides: Any, offset: int = 0) -> torch.Tensor:
    return tensor.as_strided(sizes, strides, tensor.storage_offset() + offset)


def assert_size_stride(tensor: torch.Tensor, sizes: Any, strides: Any, *_: Any) -> None:
    """A stride says nothing where its side has one element."""
    laid_out = zip(sizes, strides, tensor.stride(), strict=True)
    if tensor.shape != tuple(sizes) or any(size > 1 and a != b for size, a, b in laid_out):
        found = f"{tuple(tensor.shape)} with strides {tensor.stride()}"
        raise AssertionError(f"this was generated for {sizes} with strides {strides}, not {found}")


def install_for_inductor(tunables: Tunables) -> None:
    # It asks for the temporary folder as it loads, and writes nothing there.
    tempfile.tempdir = "/"
    from torch._inductor.async_compile import AsyncCompile
    from torch._inductor.runtime import triton_helpers, triton_heuristics

    def cached_autotune(
        _hints: Any, configs: list[Any], triton_meta: Any, *_: Any, **named: Any
    ) -> Callable[[Any], InductorKernel]:
        distinct = triton_heuristics.unique_configs(configs)
        metas = (triton_meta, named["inductor_meta"])
        return lambda function: InductorKernel(function, distinct, metas, tunables)

    triton_heuristics.cached_autotune = cached_autotune
    triton_heuristics.grid = grid_of
    triton_helpers.set_driver_to_gpu = returning(None)
    AsyncCompile.triton = load_kernel
    AsyncCompile.wait = returning(None)

    guards = torch._C._dynamo.guards
    guards.assert_size_stride = assert_size_stride
    guards.assert_alignment = returning(None)
    guards._reinterpret_tensor = reinterpret
    guards._empty_strided_cuda = lambda sizes, strides, dtype: torch.empty_strided(
        sizes, strides, dtype=dtype, device=GPU
    )


def install_for_helion(sm_count: int) -> None:
    """Its output needs only these few functions of the package."""

    def default_launcher(kernel: Any, grid: Any, *arguments: Any, **options: Any) -> Any:
        return kernel.run(*arguments, grid=grid, warmup=False, **options)

    runtime = ModuleType("helion.runtime")
    vars(runtime).update(
        default_launcher=default_launcher,
        get_num_sm=lambda _device, reserved_sms=0: max(sm_count - reserved_sms, 1),
        set_triton_allocator=returning(None),
    )

    helion = ModuleType("helion")
    vars(helion).update(runtime=runtime, __path__=[])
    sys.modules.update({"helion": helion, "helion.runtime": runtime})


def install(sources: Collection[bytes], sm_count: int, tunables: Tunables) -> None:
    """For one scope. Inductor loads slowly, so only a submission that names it gets it."""
    if any(b"triton_heuristics" in each or b"_dynamo.guards" in each for each in sources):
        install_for_inductor(tunables)
    if any(b"helion.runtime" in source for source in sources):
        install_for_helion(sm_count)
