files:
  - {"name": "submission.py", "source": "@SUBMISSION@"}
  - {"name": "task.py", "source": "task.py"}
  - {"name": "utils.py", "source": "../utils.py"}
  - {"name": "reference.py", "source": "reference.py"}

description: |
  Blend two matrices.

tests:
  - {"rows": 3, "columns": 5, "share": 0.5, "seed": 1}

benchmarks:
  - {"rows": 64, "columns": 32, "share": 0.5, "seed": 2, "law": "uniform"}
  - {"rows": 128, "columns": 32, "share": 0.25, "seed": 3}
  - {"rows": 256, "columns": 64, "share": 0.75, "seed": 4, "law": "normal"}
