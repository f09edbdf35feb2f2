"""The entry to this package.

python -I main.py version   prints PyTorch's version, without importing it
python -I main.py run       serves as the oracle or as a baseline's runner, on descriptor 3
python -I main.py import    answers the questions of `kernseal problem import`, on descriptor 3
"""

import importlib
import importlib.util
import os
import re
import sys
from types import ModuleType

PACKAGE = "pytorch_packs"


def load(module: str) -> ModuleType:
    """Imports a module of this folder, whatever the folder is called."""
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(os.path.dirname(__file__), "__init__.py"))
    assert spec is not None
    sys.modules.setdefault(PACKAGE, importlib.util.module_from_spec(spec))
    return importlib.import_module(f"{PACKAGE}.{module}")


def version() -> str:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit(f"it is not installed for {sys.executable}")
    folder = os.path.dirname(spec.origin)
    try:
        with open(os.path.join(folder, "version.py"), encoding="utf-8") as file:
            return "PyTorch " + str(re.findall(r"""^__version__ = ['"](.+)['"]""", file.read(), re.MULTILINE)[0])
    except (OSError, IndexError):
        sys.exit(f"{folder} is not a complete installation of it")


if __name__ == "__main__":
    if sys.argv[1:] == ["version"]:
        print(version())
    elif sys.argv[1:] == ["run"]:
        load("channel").prepare_process()
        load("service").main()
    elif sys.argv[1:] == ["import"]:
        load("channel").prepare_process()
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        load("channel").answer_all(load("importer").answer)
    else:
        sys.exit(__doc__)
