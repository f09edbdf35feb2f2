#!/usr/bin/env bash
# Runs every test that this machine can, and goes on after a failure.
cd "$(dirname "$0")/.." || exit
code=0
gtest() { "build/bin/kernseal-$1-tests" --gtest_brief=1 || code=1; }
pytest() { .deps/venv/bin/python -m pytest -q "$@" || code=1; }

# These two need the machine to themselves.
gtest sandbox
PATH=$PWD/.deps/triton/bin:$PATH gtest gpu # Some packs need a python3 that has PyTorch and Triton.

# The rest run as two halves of about the same length. The second half's output comes after the first's.
second_half=(tests/e2e/test_{cheats,disturbed_children,faults,missing_languages}.py tests/extension tests/triton)
log=$(mktemp)
trap 'rm -f "$log"' EXIT
(
  trap - INT
  gtest unit
  pytest "${second_half[@]}"
  pytest python/tests
  exit $code
) >"$log" 2>&1 &
pytest tests "${second_half[@]/#/--ignore=}"
wait $! || code=1
cat "$log"
exit $code
