"""The worker's entry to the Triton front end.

python -I main.py --probe    prints what the confined process needs, as JSON
python -I -B main.py         answers one RecordRequest on descriptor 3
"""

import importlib
import importlib.util
import os
import sys
from types import ModuleType

PACKAGE = "triton_front_end"


def load(module: str) -> ModuleType:
    """Imports a module of this folder, whatever the folder is called and though its parent cannot be read."""
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(os.path.dirname(__file__), "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    # OpenBLAS, which NumPy loads, ends the process if it cannot start its threads.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    # Importing torch._dynamo asks for the user's name, and for a cache folder that exists.
    os.environ.update(USER="kernseal", TORCHINDUCTOR_CACHE_DIR="/")
    return importlib.import_module(f"{PACKAGE}.{module}")


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    if sys.argv[1:] not in ([], ["--probe"]):
        sys.exit(__doc__)
    load("probe" if sys.argv[1:] else "service").main()
