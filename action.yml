name: kernseal review
description: Checks and times the GPU kernels that a pull request changes.

inputs:
  base:
    description: The old revision. It is fetched if the checkout lacks it.
    default: ${{ github.event.pull_request.base.sha }}
  list:
    description: The list of kernels, from the top of the repository.
    default: kernseal-review.toml
  fail-if-slower:
    description: Fail if a kernel is surely slower by more than this many per cent. It needs a GPU.
    default: ""
  each-case:
    description: With true, every case is held to that limit.
    default: "false"
  server:
    description: A kernseal server, whose token is in KERNSEAL_TOKEN. Without one, this machine judges.
    default: ""

outputs:
  markdown:
    description: The path of the report as Markdown.
    value: ${{ steps.review.outputs.markdown }}
  html:
    description: The path of the report as one page.
    value: ${{ steps.review.outputs.html }}

runs:
  using: composite
  steps:
    - id: review
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/review-action.sh"'
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_LIST: ${{ inputs.list }}
        INPUT_FAIL_IF_SLOWER: ${{ inputs.fail-if-slower }}
        INPUT_EACH_CASE: ${{ inputs.each-case }}
        INPUT_SERVER: ${{ inputs.server }}
