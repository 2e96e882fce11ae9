#!/usr/bin/env bash
# Works through MISSION.md one ticket at a time, and tells its caller how that went.
# Exit 0: every ticket is verified. 1: a limit came first. 2: cannot tell. 3: one ticket failed three times.
agent=(claude -p --output-format stream-json --verbose --permission-mode acceptEdits
  --allowedTools 'Bash(nightlog:*)' 'Bash(handoff:*)' 'Bash(verify-gate:*)')

runaway-guard start || exit 2
while :; do
  verify-gate --done
  case $? in
    0) runaway-guard; exit 0 ;; # the guard records the run as complete
    2) exit 2 ;;
  esac

  ticket=$(handoff next) || ticket='Every ticket is verified, but a check is red. Mend that.'
  if [ "$ticket" = "$last" ]; then tries=$((tries + 1)); else last=$ticket tries=1; fi
  if [ "$tries" -gt 3 ]; then
    nightlog blocked "three tries did not finish: $ticket"
    runaway-guard stop 'a ticket needs a person'
    runaway-guard # which records that the run has stopped
    exit 3
  fi

  runaway-guard || exit
  { handoff prompt; printf '\nDo this ticket and no other: %s\n' "$ticket"; } | episode -i -- "${agent[@]}"
  if [ $? = 75 ]; then tries=$((tries - 1)); fi # a usage limit or an outage is no try
done
