#!/usr/bin/env bash
# Works through MISSION.md one ticket at a time, and tells its caller how that went.
# Exit 0: every ticket is verified. 1: a limit came first. 2: cannot tell. 3: a ticket is parked or in review.
agent=(claude -p --output-format stream-json --verbose --permission-mode acceptEdits
  --allowedTools 'Bash(nightlog:*)' 'Bash(handoff:*)' 'Bash(verify-gate:*)')

has_ticket() { handoff tasks --json | jq -e "any($1)" > /dev/null; }

runaway-guard start && has_ticket true || exit 2
verify-gate
while runaway-guard --max-tries 3; do
  echo "ticket $(handoff next)" >&2
  handoff prompt | episode -i -- "${agent[@]}"
  verify-gate --move-on
done

case $(runaway-guard status --json | jq -r '.stop.reason // "unknown"') in
  complete) if has_ticket '.state == "review"'; then exit 3; fi ;;
  blocked) exit 3 ;;
  tampered | fatal | no-baseline | unknown) exit 2 ;;
  *) exit 1 ;;
esac
