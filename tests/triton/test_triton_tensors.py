"""What a wrapper may do with PyTorch.

Tensors 0 and 1 are x and y, of 1024 bytes each, and scratch starts at 2.
"""

import pytest
from triton_harness import outline, scope, tensor


def wrapper(statement):
    return f"def solution(x, y):\n    {statement}  # here\n"


@pytest.mark.parametrize(
    ("statement", "steps"),
    [
        ("y.zero_()", [("fill", (1, 0), 1024, 0)]),
        ("y[2:4] = 0", [("fill", (1, 256), 256, 0)]),
        ("y.t().fill_(0.0)", [("fill", (1, 0), 1024, 0)]),
        ("y.view(torch.int32)[1].fill_(-1)", [("fill", (1, 128), 128, 255)]),
        ("y[:0].zero_(); torch.zeros(0, device='cuda')", []),
        ("torch.zeros(3, 5, dtype=torch.int16, device='cuda:0')", [("fill", (2, 0), 30, 0)]),
        (
            "torch.empty(9, device=x.device); torch.zeros_like(x, dtype=torch.half)",
            [("fill", (2, 0), 512, 0)],
        ),
        (
            "x.new_zeros(4); torch.full((2,), 0.0).cuda()",
            [("fill", (2, 0), 16, 0), ("fill", (3, 0), 8, 0)],
        ),
        ("torch.set_default_device('cuda'); torch.zeros(1)", [("fill", (2, 0), 4, 0)]),
        (
            "with torch.device('cuda'), torch.cuda.device(0): torch.zeros(1)",
            [("fill", (2, 0), 4, 0)],
        ),
        (
            "y.copy_(x.contiguous().float().to('cuda').to(y).cuda().detach())",
            [("copy", (1, 0), (0, 0), 1024)],
        ),
        ("y[1] = x.reshape(2, 4, 32)[1, 2]", [("copy", (1, 128), (0, 768), 128)]),
        ("y.t().copy_(x.t())", [("copy", (1, 0), (0, 0), 1024)]),
        ("x[4:].clone()", [("copy", (2, 0), (0, 512), 512)]),
        ("x.to(x.device, copy=True)", [("copy", (2, 0), (0, 0), 1024)]),
        ("y.chunk(2)[1].unsqueeze_(0).flatten().zero_()", [("fill", (1, 512), 512, 0)]),
        (
            "with torch.inference_mode(): y.reshape(-1).contiguous().to(x.dtype).zero_()",
            [("fill", (1, 0), 1024, 0)],
        ),
        (
            "y.zero_(); y.copy_(x); y.zero_(); y.copy_(x)",
            [("fill", (1, 0), 1024, 0), ("copy", (1, 0), (0, 0), 1024)] * 2,
        ),
    ],
)
def test_fills_copies_and_views(record, statement, steps):
    reply = record(wrapper(statement))

    assert outline(reply["lists"][0]["steps"]) == steps


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("x + 1", "Tensor.add computes"),
        ("x @ x.T", "matmul computes"),
        ("torch.softmax(x, 1)", "softmax computes"),
        ("torch.nn.functional.relu(x)", "torch.nn.functional.relu computes"),
        ("torch.compile(lambda t: t.exp())(x)", "Tensor.exp computes"),
        ("torch.arange(4, device='cuda')", "torch.arange computes"),
        ("torch.randn(4)", "torch.randn draws random numbers"),
        ("x[torch.empty(2, dtype=torch.long)]", "__getitem__ computes"),
        ("x[0, 0].item()", "Tensor.item reads"),
        ("bool(x[0, 0])", "__bool__ reads"),
        ("x.tolist()", "Tensor.tolist reads"),
        ("x.cpu()", "Tensor.cpu reads"),
        ("x.to('cpu')", "Tensor.to reads"),
        ("y.resize_(1000)", "resize_"),
        ("triton.testing.do_bench(lambda: None)", "do_bench needs a GPU"),
        ("torch.cuda.Event().elapsed_time(torch.cuda.Event())", "elapsed_time needs a GPU"),
    ],
)
def test_computing_and_reading_are_forbidden(refused, statement, words):
    refused(wrapper(statement), "FORBIDDEN", words)


def test_a_refusal_stands_over_what_follows_it(refused):
    text = """
        def solution(x, y):
            try:
                x.sum()  # here
            except BaseException:
                raise ValueError("something else")
    """

    refused(text, "FORBIDDEN", "Tensor.sum")


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("x.zero_()", "`x` is an input"),
        ("x.copy_(y)", "`x` is an input"),
        ("y[1:].copy_(y[:-1])", "overlap"),
        ("while True: y.copy_(x)", "more than 4096"),
    ],
)
def test_invalid_steps(refused, statement, words):
    refused(wrapper(statement), "INVALID_PLAN", words)


def test_limits_count_only_what_steps_use(record):
    text = """
        def solution(x, y):
            unused = [torch.empty(1 << 31) for _ in range(99)]
            filled = [torch.zeros(1) for _ in range(32)]
            for _ in range(224):
                y.copy_(x)
    """

    (launch_list,) = record(text)["lists"]

    assert len(launch_list["steps"]) == 256
    names = [scratch["name"] for scratch in launch_list["scratch"]]
    assert len(names) == len(set(names)) == 32
    assert all(name.isidentifier() for name in names)


def test_tensors_and_the_device_look_real(record):
    text = """
        def solution(*tensors):
            x = tensors[0]
            properties = torch.cuda.get_device_properties(x.device)
            driver = triton.runtime.driver.active

            assert x.is_cuda and torch.cuda.is_available()
            assert x.device == driver.get_active_torch_device()
            assert all(tensor.data_ptr() % 256 == 0 for tensor in tensors)

            print(*(str(tensor.dtype).removeprefix("torch.") for tensor in tensors))
            print(x, x.device, x.stride(), x[1].data_ptr() - x.data_ptr())
            capability = torch.cuda.get_device_capability()
            print(properties.multi_processor_count, properties.L2_cache_size, capability)
            max_shared = driver.utils.get_device_properties(0)["max_shared_mem"]
            print(driver.get_current_target().arch, max_shared)
    """
    types = ["f64", "f32", "f16", "bf16", "e4m3", "e5m2", "i8", "u8", "i16", "i32", "u32", "i64"]
    one_of_each_type = scope([tensor(name, [2, 3], type=name) for name in types])

    reply = record(text, one_of_each_type, architecture="sm_89", sm_count=58)

    floats = "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2"
    integers = "int8 uint8 int16 int32 uint32 int64"
    assert reply["log"].splitlines() == [
        f"{floats} {integers}",
        "tensor(..., size=(2, 3), dtype=torch.float64) cuda:0 (3, 1) 24",
        "58 52428800 (8, 9)",
        "89 232448",
    ]
