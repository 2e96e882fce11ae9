#!/usr/bin/env bash
# One night's work on MISSION.md, within the caps of nightshift.toml. This script is yours to change.
cd "$(dirname "$0")" || exit
checkout=$PWD

# The agent may edit files here, and run the commands listed. Add any that the mission needs.
agent=(claude -p --output-format stream-json --verbose --permission-mode acceptEdits
  --allowedTools 'Bash(cargo:*)' 'Bash(rustfmt:*)' 'Bash(nightlog:*)' 'Bash(handoff:*)'
  'Bash(verify-gate:*)' 'Bash(runaway-guard status:*)' 'Bash(git status:*)' 'Bash(git diff:*)'
  'Bash(git log:*)' 'Bash(git show:*)' 'Bash(git blame:*)' 'Bash(git grep:*)' 'Bash(git ls-files:*)'
  'Bash(git add:*)' 'Bash(git commit:*)' 'Bash(git mv:*)' 'Bash(git rm:*)' 'Bash(git restore:*)'
  'Bash(cd:*)' 'Bash(pwd:*)' 'Bash(ls:*)' 'Bash(cat:*)' 'Bash(head:*)' 'Bash(tail:*)' 'Bash(wc:*)'
  'Bash(grep:*)' 'Bash(find:*)' 'Bash(diff:*)' 'Bash(sort:*)' 'Bash(sed:*)' 'Bash(echo:*)'
  'Bash(mkdir:*)' 'Bash(touch:*)' 'Bash(mv:*)' 'Bash(cp:*)' 'Bash(rm:*)' 'Bash(chmod:*)')

# shellcheck disable=SC2317,SC2329 # a trap calls it
has_channel() { grep -q '^[^#]*\[notify' nightshift.toml; }

# shellcheck disable=SC2317,SC2329
write_brief() {
  morning-brief --format html > MORNING-BRIEF.html
  morning-brief > MORNING-BRIEF.md
  if has_channel; then morning-brief --summary | deadman page -; fi
}

# Beside the night: sends you questions and alarms, and acts on your replies.
watch() {
  local trouble last_trouble='' waiting last_waiting=''
  while kill -0 $$ 2> /dev/null; do
    trouble=$(deadman --on-blocked 2>&1 > /dev/null)
    if [ -n "$trouble" ] && [ "$trouble" != "$last_trouble" ]; then echo "$trouble" >&2; fi
    waiting=$(runaway-guard status --json 2> /dev/null | grep '"waiting_for":"answer"')
    if [ -n "$waiting" ] && [ "$waiting" != "$last_waiting" ]; then write_brief; fi
    last_trouble=$trouble last_waiting=$waiting
    sleep 10 &> /dev/null
  done
}

# shellcheck disable=SC2317,SC2329 # the trap below calls it
morning() {
  pkill -P $$; wait # a signal to this script alone leaves its episode running
  cd "$checkout" || exit
  if has_channel; then deadman --on-blocked > /dev/null; fi
  write_brief
  cat MORNING-BRIEF.md
  if [ -t 1 ]; then echo; morning-brief --summary; fi # its first line has scrolled away
}

runaway-guard start "$@" || exit # --resume only goes on with an unfinished run; --fresh always begins one
rm -f MORNING-BRIEF.*            # the last brief is not for the agent to read
trap morning EXIT
{ caffeinate -is -w $$ || systemd-inhibit --why=nightkit tail --pid=$$ -f /dev/null; } &> /dev/null ||
  echo 'night.sh: warning: cannot keep this machine awake; see that it does not sleep' >&2 &
if has_channel; then watch & fi

tree=$(nightbranch open) && cd "$tree" || exit # the night leaves your checkout alone
verify-gate --quiet # what fails before any work? If the checks cannot run, the loop does not begin
gate=$?
while runaway-guard; do
  handoff prompt | episode -i --quiet -- "${agent[@]}"
  verify-gate --move-on --quiet # judges the work, and sets it aside once its task has no tries left
  gate=$?
  nightbranch land # one commit for each finished task
done
exit "$gate"
