name: leftovers upgrade gate
description: Take a snapshot of a cluster, run an upgrade, and fail if that leaves anything behind.

inputs:
  upgrade:
    description: The Bash commands that upgrade or uninstall. They should wait until the rollout is done.
    required: true
  fail-on:
    description: What fails the gate, as `diff --fail-on` takes it. One of certain, likely, blocking and added.
    default: likely
  baseline:
    description: A file of accepted findings and additions.
    default: ""
  config:
    description: A configuration file.
    default: ""
  namespace:
    description: Report only on this namespace, and so on no cluster-scoped object.
    default: ""
  wait:
    description: Seconds to wait after the upgrade, for the old version's locks to run out.
    default: "30"

outputs:
  report:
    description: The path of the diff, as JSON.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - name: Build leftovers, unless it is on the PATH
      shell: bash
      run: |
        command -v kubectl-leftovers && exit
        cargo install --locked --root "$RUNNER_TEMP/leftovers" --path "$GITHUB_ACTION_PATH/../../../crates/kubectl-leftovers"
        echo "$RUNNER_TEMP/leftovers/bin" >> "$GITHUB_PATH"
    - id: gate
      name: Snapshot, upgrade and diff
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/gate.sh"
      env:
        GATE_UPGRADE: ${{ inputs.upgrade }}
        GATE_FAIL_ON: ${{ inputs.fail-on }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_CONFIG: ${{ inputs.config }}
        GATE_NAMESPACE: ${{ inputs.namespace }}
        GATE_WAIT: ${{ inputs.wait }}
