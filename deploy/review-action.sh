#!/usr/bin/env bash
# The one step of ../action.yml. It reviews the checkout, and exits as `kernseal review` does.
set -euo pipefail

fail() {
  echo "::error::$1"
  exit 2
}

command -v kernseal >/dev/null || fail "kernseal is not on the PATH: install its wheel in an earlier step"
[ -n "$INPUT_BASE" ] || fail "outside a pull request, the input 'base' must name a revision"

# A checkout has only one commit by default.
base=$INPUT_BASE
if ! git rev-parse --verify --quiet --end-of-options "$base^{commit}" >/dev/null; then
  git fetch --quiet --no-tags --depth=1 --end-of-options origin "$base"
  base=FETCH_HEAD
fi

reports=$(mktemp -d "$RUNNER_TEMP/kernseal.XXXXXX")
options=(--list "$INPUT_LIST" --html "$reports/review.html")
[ -z "$INPUT_FAIL_IF_SLOWER" ] || options+=(--fail-if-slower "$INPUT_FAIL_IF_SLOWER")
[ "$INPUT_EACH_CASE" != true ] || options+=(--each-case)
[ -z "$INPUT_SERVER" ] || options+=(--server "$INPUT_SERVER")

code=0
kernseal review "${options[@]}" -- "$base" >"$reports/review.md" || code=$?

cat "$reports/review.md" >>"$GITHUB_STEP_SUMMARY"
echo "markdown=$reports/review.md" >>"$GITHUB_OUTPUT"
echo "html=$reports/review.html" >>"$GITHUB_OUTPUT"
exit "$code"
