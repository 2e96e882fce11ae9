#!/usr/bin/env bash
# One visit from cron to a long import. `visit.sh checkin` goes on with one conversation.
# `visit.sh review` asks fresh eyes, which get the log and nothing else.
cd "$(dirname "$0")" || exit
role=${1:?give checkin or review}
agent=(claude -p --output-format stream-json --verbose
  --allowedTools 'Bash(nightlog:*)' 'Bash(handoff:*)' 'Bash(./restart.sh)')

runaway-guard --no-wait 2> /dev/null || exit 0 # stopped, waiting out a limit, or being visited already
conversation=.nightshift/conversation-$(runaway-guard status --json | jq -r .run)
if [ "$role" = checkin ]; then
  # A run's first check-in is given the whole mission.
  if [ -s "$conversation" ]; then agent+=(--resume "$(cat "$conversation")"); else role=worker; fi
fi

# An import that the agent restarts has to outlive the visit.
handoff prompt --role "$role" | episode -i --keep-children -- "${agent[@]}" > /dev/null
case $role:$? in
  worker:0) runaway-guard status --json | jq -r '.last_episode.session_id // empty' > "$conversation" ;;
  checkin:1) rm "$conversation" ;; # it may be lost or too long, so the next check-in begins another
esac
