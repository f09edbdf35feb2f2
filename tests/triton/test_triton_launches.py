"""Arguments, launch options, variants and autotuning."""

from struct import pack

import pytest
from triton_harness import arguments, launches, outline, problem_scopes, rows_scope, sample_request

# Every kernel ends with two pointers of Triton's own, which are null unless it needs scratch.
NULL = bytes(8)

STORE = """
        @triton.jit
        def store(y, VALUE: tl.constexpr = 0):
            tl.store(y + tl.arange(0, 1024), VALUE)
"""
PRODUCT = """
        @triton.jit
        def product(x, y, SIDE: tl.constexpr):
            at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
            tl.store(y + at, tl.dot(tl.load(x + at), tl.load(x + at)))
"""


def only_launch(reply):
    (launch,) = launches(reply["lists"][0])
    return launch


def bf16_map(index, sizes, stride, box):
    # In CUDA's enumerations, bf16 is 9, and 128 bytes are 3 as a swizzle and 2 as a promotion.
    return {
        "base": {"index": index, "offset": "0"},
        "type": 9,
        "sizes": sizes,
        "strides": [stride],
        "box": box,
        "element_strides": [1, 1],
        "swizzle": 3,
        "l2_promotion": 2,
        "fill": 0,
    }


def test_every_kind_of_argument(record, assemble):
    text = """
        @triton.jit
        def kernel(view, address, nothing, one, small, large, flag, single, pair, empty, retyped,
                   double: tl.float64, half: tl.float16, brain: tl.bfloat16,
                   byte: tl.int8, short: tl.uint16):
            tl.store(address.to(tl.pointer_type(tl.float32)), tl.load(view) + single)

        def solution(x, y):
            kernel[2, 3, 4](x[1, 1:], y.data_ptr() + 8, None, 1, -5, 1 << 40, True, 0.1, (y, 1, 7),
                            x[:0], triton.reinterpret(y, tl.int32), 0.1, 1.5, 1.5, -2, 65535)
    """

    reply = record(text)

    # None and 1 are compiled into the kernel, also within a tuple.
    launch = only_launch(reply)
    assert arguments(launch) == [
        (0, 132),  # view
        (1, 8),  # address
        pack("i", -5),  # small
        pack("q", 1 << 40),  # large
        b"\1",  # flag
        pack("f", 0.1),  # single
        (1, 0),  # pair
        pack("i", 7),
        NULL,  # empty
        (1, 0),  # retyped
        pack("d", 0.1),  # double
        pack("e", 1.5),  # half
        b"\xc0\x3f",  # brain
        b"\xfe",  # byte
        b"\xff\xff",  # short
        NULL,
        NULL,
    ]
    assert launch["grid"] == {"x": 2, "y": 3, "z": 4}
    assert not launch["cooperative"]
    assert not launch["programmatic"]
    assert "cluster" not in launch
    assemble(reply)


def test_a_misaligned_view_gets_its_own_variant(record):
    text = f"""{STORE}
        def solution(x, y):
            for at in (0, 1, 4):
                store[(1,)](y[0, at:])
    """

    reply = record(text)

    assert [launch["kernel"] for launch in launches(reply["lists"][0])] == [0, 1, 0]
    assert ["st.global.v4" in compiled["ptx"] for compiled in reply["compiled"]] == [True, False]


def test_launch_options(record, assemble):
    text = f"""{STORE}
        def solution(x, y):
            store[3, 5](y, num_warps=2, num_ctas=2, launch_pdl=True, launch_cooperative_grid=True,
                        enable_fp_fusion=False)
    """

    reply = record(text, ptx_version=85)

    launch = only_launch(reply)
    assert launch["grid"] == {"x": 6, "y": 5, "z": 1}
    assert launch["cluster"] == {"x": 2, "y": 1, "z": 1}
    assert launch["block"] == {"x": 64, "y": 1, "z": 1}
    assert launch["cooperative"]
    assert launch["programmatic"]

    (compiled,) = reply["compiled"]
    assert compiled["no_fma"]
    assert ".version 8.5" in compiled["ptx"]
    assemble(reply)


def test_an_empty_grid_launches_nothing(record):
    text = f"""{STORE}
        def solution(x, y):
            store[4, 0](y)
    """

    reply = record(text)

    assert reply["lists"][0]["steps"] == []
    assert reply["compiled"] == []


def test_a_variant_is_compiled_once_but_follows_its_globals(record):
    text = """
        @triton.jit
        def kernel(y):
            tl.static_print("compiling")
            tl.store(y, (tl.load(y) * FACTOR).to(TYPE))

        def solution(x, y, rows, cols):
            global FACTOR, TYPE
            FACTOR, TYPE = tl.constexpr(rows), tl.float16 if cols == 32 else tl.int8
            kernel[(1,)](y)
    """
    scopes = [rows_scope(8, 32), rows_scope(9, 32), rows_scope(8, 32), rows_scope(8, 64)]

    reply = record(text, *scopes)

    assert [launches(each)[0]["kernel"] for each in reply["lists"]] == [0, 1, 0, 2]
    assert reply["log"] == "compiling\n" * 3


def test_a_wrapper_may_launch_a_compiled_kernel_only_as_it_was_specialised(record, refused):
    text = f"""{STORE}
        def solution(x, y):
            compiled = store.warmup(y, 3, grid=(1,))
            compiled._init_handles()
            compiled[compiled.n_regs, 1, 1](ARGUMENTS)  # here
    """
    as_compiled = text.replace("ARGUMENTS", "y[1], 3")
    misaligned = text.replace("ARGUMENTS", "y[0, 1:], 3")
    other_constant = text.replace("ARGUMENTS", "y, 4")

    reply = record(as_compiled)

    assert outline(reply["lists"][0]["steps"]) == [("launch", (1, 128))]
    assert "n_regs" in reply["log"]
    refused(misaligned, "INVALID_PLAN", "`y` being a multiple of 16")
    refused(other_constant, "INVALID_PLAN", "`VALUE` being 3")


def test_host_descriptors_become_tensor_maps(ask):
    scopes = {scope["case_name"]: scope for scope in problem_scopes("matmul_bf16")}

    reply = ask(sample_request("matmul_bf16_descriptors", [scopes["odd_tiles"]]))

    assert reply["lists"][0]["tensor_maps"] == [
        bf16_map(0, sizes=["1792", "768"], stride="3584", box=[64, 128]),
        bf16_map(1, sizes=["1792", "1280"], stride="3584", box=[64, 256]),
        bf16_map(2, sizes=["1280", "768"], stride="2560", box=[64, 128]),
    ]

    shape = [pack("i", 768), pack("i", 1792)]
    strides = [pack("q", 1792), pack("q", 1)]
    assert arguments(only_launch(reply))[:6] == [("map", 0), *shape, *strides, ("map", 1)]


def test_descriptors_are_pointers_before_hopper(record, assemble):
    text = """
        from triton.tools.tensor_descriptor import TensorDescriptor

        @triton.jit
        def kernel(tiles):
            tiles.store([0, 0], tl.zeros((4, 32), tl.float32))

        def solution(x, y):
            kernel[(1,)](TensorDescriptor.from_tensor(y[4:], [4, 32], padding="nan"))
    """

    on_ampere = record(text, architecture="sm_80")
    on_hopper = record(text)

    shape_and_strides = [pack("q", number) for number in (4, 32, 32, 1)]
    pads_with_nan = b"\1"
    assert arguments(only_launch(on_ampere))[:6] == [(1, 512), *shape_and_strides, pads_with_nan]
    assemble(on_ampere, "sm_80")

    # In CUDA's enumerations, f32 is 7, and padding with NaN is 1.
    (tensor_map,) = on_hopper["lists"][0]["tensor_maps"]
    assert tensor_map["base"]["offset"] == "512"
    assert tensor_map["type"] == 7
    assert tensor_map["fill"] == 1


def test_device_descriptors_share_one_scratch_tensor(record, assemble):
    text = """
        @triton.jit
        def kernel(y):
            tiles = tl.make_tensor_descriptor(y, [8, 32], [32, 1], [8, 32])
            tiles.store([0, 0], tl.zeros((8, 32), tl.float32))

        def allocate(size, align, stream):
            return torch.empty(size, dtype=torch.int8, device="cuda")

        def solution(x, y):
            triton.set_allocator(allocate)
            for programs in (2, 5, 3):
                kernel[programs, 2](y)
    """
    most_blocks = 5 * 2
    descriptor_bytes = 128

    reply = record(text)

    (launch_list,) = reply["lists"]
    assert [arguments(launch) for launch in launches(launch_list)] == [[(1, 0), (2, 0), NULL]] * 3
    (scratch,) = launch_list["scratch"]
    assert scratch["bytes"] == str(most_blocks * descriptor_bytes)
    assemble(reply)


def test_autotune_takes_the_first_configuration_that_is_left_and_fits(record):
    text = f"""{PRODUCT}
        def clear(arguments):
            arguments["y"].view(-1)[: arguments["SIDE"]].zero_()

        configs = [triton.Config({{"SIDE": side}}, pre_hook=clear) for side in (16, 64, 32, 128)]
        pruning = {{"early_config_prune": lambda configs, *_, **__: configs[1:]}}
        tune = triton.autotune(configs, key=[], cache_results=True, prune_configs_by=pruning)
        tuned = tune(product)

        def solution(x, y):
            tuned[lambda meta: (meta["SIDE"],)](x, y)
    """

    reply = record(text, max_shared_bytes=10000)

    steps = outline(reply["lists"][0]["steps"])
    assert steps == [("fill", (1, 0), 128, 0), ("launch", (0, 0), (1, 0))]
    assert only_launch(reply)["grid"]["x"] == 32
    assert only_launch(reply)["shared_bytes"] == 8192
    assert len(reply["compiled"]) == 1

    (tunable,) = reply["tunables"]
    assert tunable["configurations"][tunable["chosen"]].startswith("SIDE=32, ")
    assert "" in tunable["configurations"]


@pytest.mark.parametrize("before", ["pass", "y.zero_()"])
def test_reset_to_zero_fills_once_and_heuristics_apply(record, before):
    text = f"""{STORE}
        guessed = triton.heuristics({{"VALUE": lambda arguments: arguments["y"].shape[1]}})(store)
        configs = [triton.Config({{}}, num_warps=n) for n in (2, 8)]
        tuned = triton.autotune(configs, key=[], reset_to_zero=["y"])(guessed)

        def solution(x, y):
            {before}
            tuned[(1,)](y)
    """

    reply = record(text)

    assert outline(reply["lists"][0]["steps"]) == [("fill", (1, 0), 1024, 0), ("launch", (1, 0))]
    assert reply["compiled"][0]["expression"].startswith("store[VALUE=32, num_warps=2")


@pytest.mark.parametrize(
    ("launch", "outcome", "words"),
    [
        (
            "product[(1,)](x, y, 64)",
            "INVALID_PLAN",
            "32768 bytes of shared memory, and a block may have 10000",
        ),
        ("store[(1,)](y, num_warps=64)", "INVALID_PLAN", "2048 threads"),
        ("store[1, 65536](y)", "INVALID_PLAN", "beyond CUDA's limit"),
        ("store[(1.5,)](y)", "RUNTIME_ERROR", "TypeError"),
        (
            "store[(1,)]()",
            "RUNTIME_ERROR",
            "the kernel's launch missing 1 required positional argument: 'y'",
        ),
    ],
)
def test_bad_launches(refused, launch, outcome, words):
    text = f"""{STORE}{PRODUCT}
        def solution(x, y):
            {launch}  # here
    """

    refused(text, outcome, words, max_shared_bytes=10000)


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("tl.store(y, missing)", "missing is not defined"),
        ("tl.static_assert(False, 'too wide')", "static_assert failed: too wide"),
        ("tl.zeros((4,), tl.int32) + tl.zeros((8,), tl.int32)", "incompatible dimensions"),
        ("tl.sum(tl.arange(0, 4), axis=3)", "axis"),
    ],
)
def test_a_compile_error_names_the_innermost_line(refused, statement, words):
    text = f"""
        @triton.jit
        def inner(y):
            {statement}  # here

        @triton.jit
        def outer(y):
            inner(y)

        def solution(x, y):
            outer[(1,)](y)
    """

    refused(text, "COMPILE_ERROR", words)


def test_triton_that_passes_arguments_otherwise_is_unsupported(refused):
    text = f"""{STORE}
        def solution(x, y):
            kernel = store.warmup(y, 1, grid=(1,))
            kernel.src.signature["one_more"] = "i32"
            kernel.run(1, 1, 1, *[None] * 6, y, 1, 7)  # here
    """

    refused(text, "UNSUPPORTED", "passes its arguments in a way that is not known")
