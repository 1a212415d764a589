#!/usr/bin/env bash
# A rehearsal, or else snapshot, upgrade and diff; then the summary. action.yml describes the GATE_ variables.
set -euo pipefail

fail() {
  echo "::error::$1"
  echo "**The upgrade gate did not finish:** $1" >> "$GITHUB_STEP_SUMMARY"
  exit 2
}

# Exit codes 1 and 3 come with a whole result.
has_result() {
  "$@" || [[ $? == [13] ]]
}

[[ $GATE_WAIT =~ ^[0-9]+$ ]] || fail "the input wait is no number of seconds"

if [[ $GATE_MODE == rehearse ]]; then
  report=$(mktemp -d "$RUNNER_TEMP/report.XXXXXX")/rehearsal.md
  flags=(--install "$GATE_INSTALL" --uninstall "$GATE_UNINSTALL" --settle "${GATE_WAIT}s" --yes --output markdown)
  flags+=(${GATE_FROM:+--from "$GATE_FROM"} ${GATE_UPGRADE:+--upgrade "$GATE_UPGRADE"} ${GATE_USE:+--use "$GATE_USE"})
  flags+=(${GATE_BASELINE:+--baseline "$GATE_BASELINE"})
  # The runner would obey a name from the cluster that looked like one of its commands.
  token=rehearsal$RANDOM$RANDOM$RANDOM
  echo "::stop-commands::$token"
  status=0
  kubectl-leftovers rehearse "${flags[@]}" > "$report" || status=$?
  tee -a "$GITHUB_STEP_SUMMARY" < "$report"
  echo "::$token::"
  [[ $status != 2 ]] || fail "the rehearsal failed; see its log"
  echo "report=$report" >> "$GITHUB_OUTPUT"
  exit "$status"
fi

[[ $GATE_MODE == diff ]] || fail "the input mode is neither diff nor rehearse"
[[ -n $GATE_UPGRADE ]] || fail "the input upgrade is empty"

# A snapshot holds whole ConfigMaps, so it does not outlast this step.
snapshots=$(mktemp -d "$RUNNER_TEMP/snapshots.XXXXXX")
trap 'rm -rf "$snapshots"' EXIT
before=$snapshots/before.gz
config=(${GATE_CONFIG:+--config "$GATE_CONFIG"})
flags=(--fail-on "$GATE_FAIL_ON" "${config[@]}")
flags+=(${GATE_BASELINE:+--baseline "$GATE_BASELINE"} ${GATE_NAMESPACE:+--namespace "$GATE_NAMESPACE"})

has_result kubectl-leftovers snapshot "$before" "${config[@]}" || fail "no snapshot could be taken"
# A mistake in an input must show before anything is upgraded.
if ! has_result kubectl-leftovers diff "$before" "$before" "${flags[@]}" > "$snapshots/trial" 2>&1; then
  cat "$snapshots/trial" >&2
  fail "an input is wrong"
fi

bash -euo pipefail -c "$GATE_UPGRADE" || fail "the upgrade failed"
sleep "$GATE_WAIT"

after=$snapshots/after.gz
has_result kubectl-leftovers snapshot "$after" "${config[@]}" || fail "no second snapshot could be taken"
compare=(kubectl-leftovers diff "$before" "$after" "${flags[@]}")
report=$(mktemp -d "$RUNNER_TEMP/report.XXXXXX")/diff.json
has_result "${compare[@]}" --output json > "$report" 2> /dev/null
has_result "${compare[@]}" --output markdown >> "$GITHUB_STEP_SUMMARY" 2> /dev/null
echo "report=$report" >> "$GITHUB_OUTPUT"

# The runner would obey a name from the cluster that looked like one of its commands.
token=${snapshots##*.}$RANDOM$RANDOM
echo "::stop-commands::$token"
status=0
"${compare[@]}" 2>&1 || status=$?
echo "::$token::"
exit "$status"
