#!/usr/bin/env bash
# Runs every test that this machine can, and goes on after a failure.
cd "$(dirname "$0")/.." || exit
code=0
for program in unit sandbox gpu; do
  "build/bin/kernseal-$program-tests" --gtest_brief=1 || code=1
done
.deps/venv/bin/python -m pytest -q tests || code=1
.deps/venv/bin/python -m pytest -q python/tests || code=1
exit $code
