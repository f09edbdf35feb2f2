#!/usr/bin/env bash
# Runs every linter on all code and tests, and goes on after a failure.
cd "$(dirname "$0")/.." || exit
PATH=$PWD/.deps/venv/bin:$PATH
code=0
check() { echo "lint: $1" && "$@" || code=1; }
files() { git ls-files --cached --others --exclude-standard "$@"; }

mapfile -t sources < <(files '*.cc' '*.h' '*.cu' '*.cuh')
check clang-format-19 --dry-run --Werror "${sources[@]}"
check ruff check
check ruff format --check
check mypy
check buf lint proto
check buf format --diff --exit-code proto
for released in tests/compat/*/api.txtpb; do
  check buf breaking proto --against "$released"
done
tidy=$(command -v clang-tidy-22 || echo clang-tidy-19)
echo "lint: $tidy"

# What the build compiles, which is mostly batches of files, but for generated code.
units() { sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/compile_commands.json | grep -v '\.pb\.cc$' | sort -u; }
units | xargs -d '\n' -P "$(nproc)" -n 1 "$tidy" -p build --quiet \
  2> >(grep -v 'warnings\? generated' >&2) || code=1
exit $code
