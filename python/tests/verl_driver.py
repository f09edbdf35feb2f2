"""A script: scores the replies on standard input with verl's released loader and one of its reward managers.

verl is installed without its dependencies, so its packages' __init__ files are skipped and the trainer's libraries are
mocks. Arguments: verl's folder, the manager's module and class, and reward_kwargs as JSON.
"""

import asyncio
import importlib
import json
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock

import numpy

folder, module, manager, reward_kwargs = sys.argv[1:]
MANAGERS = "verl.experimental.reward_loop.reward_manager"
for name in ("ray", "torch", "omegaconf", "transformers"):
    sys.modules[name] = MagicMock()
for name in ("verl", "verl.utils", "verl.trainer", "verl.experimental", "verl.experimental.reward_loop", MANAGERS):
    sys.modules[name] = ModuleType(name)
    sys.modules[name].__path__ = [str(Path(folder, *name.split(".")))]
sys.modules["verl"].DataProto = object
sys.modules[MANAGERS].register = importlib.import_module(MANAGERS + ".registry").register
for name in ("verl.workers", "verl.workers.reward_manager"):
    sys.modules[name] = SimpleNamespace(register=lambda name: lambda cls: cls)


class Batch:
    """One sample, whose tokens are its characters."""

    def __init__(self, reply):
        self.batch = {"responses": numpy.array(list(reply)), "attention_mask": numpy.ones(len(reply), int)}
        self.non_tensor_batch = {"data_source": "kernseal", "reward_model": {"ground_truth": "vector_add"}}

    def __getitem__(self, _):
        return self

    def __len__(self):
        return 1


async def main():
    function = {"path": "pkg://kernseal.adapters.verl", "name": "compute_score"}
    config = SimpleNamespace(reward={"custom_reward_function": function | {"reward_kwargs": json.loads(reward_kwargs)}})
    config.get = vars(config).get
    compute_score = importlib.import_module("verl.trainer.ppo.reward").get_custom_reward_fn(config)
    tokenizer = SimpleNamespace(decode=lambda tokens, **_: "".join(tokens))
    scorer = getattr(importlib.import_module(f"{MANAGERS}.{module}"), manager)(config, tokenizer, compute_score)
    results = [await scorer.run_single(Batch(reply)) for reply in json.load(sys.stdin)]
    print(json.dumps([result["reward_score"] for result in results]))


asyncio.run(main())
