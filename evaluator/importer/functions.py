"""Writes the two functions that a pack has of its source. A rehearsal runs the very same text."""

from .layout import Layout, sequence_code
from .tensor import Tensor
from .weights import Weight


def function_code(name: str, parameters: list[str], body: list[str]) -> str:
    header = f"def {name}({', '.join([*parameters, '**_'])}):"
    return "\n    ".join([header, *body]) + "\n"


def dict_code(entries: dict[str, str]) -> str:
    """From its keys and the code for its values."""
    return "{" + ", ".join(f"{key!r}: {code}" for key, code in entries.items()) + "}"


def number_names(layout: Layout) -> list[str]:
    return [*layout.dimensions, *layout.scalars]


def output_code(layout: Layout, tensor: Tensor) -> str:
    if tensor.result is None:
        return layout.names[tensor.key]

    code = f"results[{tensor.result}]"
    if tensor.dtype != tensor.held_dtype:
        code += f".to({tensor.dtype}).contiguous().view({tensor.held_dtype})"
    return code


def compute_code(layout: Layout) -> str:
    """`compute` takes the problem's inputs and returns its outputs. It needs a global `target`."""
    body = []
    for tensor in layout.having("output"):
        if tensor.result is None:
            shape = sequence_code(layout.shapes[tensor.key])
            name = layout.names[tensor.key]
            body.append(f"{name} = torch.empty({shape}, dtype={tensor.held_dtype})")

    # The judge's weights are read-only.
    state = {}
    for tensor in layout.having("weight"):
        state[tensor.label] = layout.views[tensor.key] + (".clone()" if tensor.written else "")

    call = f"support.call(target, [{layout.arguments}], {dict_code(state)})"
    outputs = [output_code(layout, tensor) for tensor in layout.checked]
    body += [f"results = support.leaves({call})", f"return [{', '.join(outputs)}]"]

    parameters = [layout.names[tensor.key] for tensor in layout.having("input", "weight")]
    return function_code("compute", parameters + number_names(layout), body)


def generate_code(layout: Layout, weights: dict[str, Weight]) -> str:
    """`generate` turns the judge's draws into inputs. Empty if they need no change.

    It runs `get_inputs` of the global `names`, with the judge's draws as its random numbers.
    """
    scaled = [layout.names[key] for key, weight in weights.items() if weight.by_fan_in]
    body = [f"{name}.mul_({name}[0].numel() ** -0.5)" for name in scaled]
    parameters = scaled

    inputs = layout.having("input")
    if is_replayed(layout):
        answering = [tensor for tensor in inputs if tensor.origin.call is not None]
        answers = ", ".join(f"{each.origin.call}: {layout.names[each.key]}" for each in answering)
        body.append(f"made = support.replay(names, {{{answers}}})")
        parameters = [layout.names[tensor.key] for tensor in inputs] + scaled + number_names(layout)

    for place, leaf in enumerate(layout.given):
        if leaf in inputs and not leaf.origin.plain:
            body.append(f"support.fill({layout.views[leaf.key]}, made[{place}])")

    return function_code("generate", parameters, body) if body else ""


def is_replayed(layout: Layout) -> bool:
    return any(not tensor.origin.plain for tensor in layout.having("input"))
