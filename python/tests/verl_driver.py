"""A script that scores replies with verl's released loader and one of its reward managers.

Usage: verl_driver.py VERL_FOLDER MANAGER_MODULE MANAGER_CLASS REWARD_KWARGS_JSON

It reads a JSON list of replies from standard input, and prints a JSON list of their rewards.
"""

import asyncio
import importlib
import json
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import MagicMock

import numpy

MANAGERS = "verl.experimental.reward_loop.reward_manager"
MOCKED_LIBRARIES = ("ray", "torch", "omegaconf", "transformers")
BARE_PACKAGES = (
    "verl",
    "verl.utils",
    "verl.trainer",
    "verl.experimental",
    "verl.experimental.reward_loop",
    MANAGERS,
)


class Batch:
    """One sample, whose tokens are its characters."""

    def __init__(self, reply):
        self.batch = {
            "responses": numpy.array(list(reply)),
            "attention_mask": numpy.ones(len(reply), int),
        }
        self.non_tensor_batch = {
            "data_source": "kernseal",
            "reward_model": {"ground_truth": "vector_add"},
        }

    def __getitem__(self, _):
        return self

    def __len__(self):
        return 1


def make_verl_importable(folder):
    """Mocks the trainer's libraries, and skips the __init__ files of verl's packages.

    verl is installed without its dependencies, which those files would import.
    """
    for name in MOCKED_LIBRARIES:
        sys.modules[name] = MagicMock()

    for name in BARE_PACKAGES:
        package = ModuleType(name)
        package.__path__ = [str(Path(folder, *name.split(".")))]
        sys.modules[name] = package

    # The managers need these names from the skipped files.
    sys.modules["verl"].DataProto = object
    sys.modules[MANAGERS].register = importlib.import_module(f"{MANAGERS}.registry").register
    for name in ("verl.workers", "verl.workers.reward_manager"):
        sys.modules[name] = SimpleNamespace(register=register_nothing)


def register_nothing(name):
    """Stands in for a decorator that registers a class under a name."""
    return lambda cls: cls


def make_manager(module_name, class_name, reward_kwargs):
    reward_function = {
        "path": "pkg://kernseal.adapters.verl",
        "name": "compute_score",
        "reward_kwargs": reward_kwargs,
    }
    config = SimpleNamespace(reward={"custom_reward_function": reward_function})
    config.get = vars(config).get

    loader = importlib.import_module("verl.trainer.ppo.reward")
    compute_score = loader.get_custom_reward_fn(config)
    tokenizer = SimpleNamespace(decode=lambda tokens, **_: "".join(tokens))

    module = importlib.import_module(f"{MANAGERS}.{module_name}")
    manager_class = getattr(module, class_name)
    return manager_class(config, tokenizer, compute_score)


async def main(folder, module_name, class_name, reward_kwargs):
    make_verl_importable(folder)
    manager = make_manager(module_name, class_name, json.loads(reward_kwargs))

    rewards = []
    for reply in json.load(sys.stdin):
        result = await manager.run_single(Batch(reply))
        rewards.append(result["reward_score"])

    print(json.dumps(rewards))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
