name: leftovers upgrade gate
description: Take a snapshot of a cluster, run an upgrade, and fail if that leaves anything behind. Or rehearse an operator's whole life.

inputs:
  mode:
    description: Either diff, around the input upgrade, or rehearse, which takes install, uninstall, from, upgrade, use and baseline.
    default: diff
  install:
    description: For a rehearsal, the commands that install the version under test.
    default: ""
  uninstall:
    description: For a rehearsal, the commands that uninstall it.
    default: ""
  from:
    description: For a rehearsal of an upgrade, the commands that install the version before.
    default: ""
  use:
    description: For a rehearsal, commands that make and delete some custom resources.
    default: ""
  upgrade:
    description: The Bash commands that upgrade or uninstall. They should wait until the rollout is done.
    default: ""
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
    description: Seconds to wait after the upgrade, for the old version's locks to run out. In a rehearsal, how long the cluster must be quiet.
    default: "30"

outputs:
  report:
    description: The path of the diff as JSON, or of the rehearsal as Markdown.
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
      name: Diff or rehearse
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/gate.sh"
      env:
        GATE_MODE: ${{ inputs.mode }}
        GATE_INSTALL: ${{ inputs.install }}
        GATE_UNINSTALL: ${{ inputs.uninstall }}
        GATE_FROM: ${{ inputs.from }}
        GATE_USE: ${{ inputs.use }}
        GATE_UPGRADE: ${{ inputs.upgrade }}
        GATE_FAIL_ON: ${{ inputs.fail-on }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_CONFIG: ${{ inputs.config }}
        GATE_NAMESPACE: ${{ inputs.namespace }}
        GATE_WAIT: ${{ inputs.wait }}
