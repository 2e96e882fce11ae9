#!/usr/bin/env bash
# Nights side by side, one for each mission file: worktrees.sh parser.md docs.md
# Each gets a branch and a work tree beside this one, and its own caps, log and brief.
# Commit night.sh and nightshift.toml first.
trees=()
for mission in "$@"; do
  name=$(basename "$mission" .md)
  tree=$PWD-$name
  git worktree add -q -b "night/$name" "$tree" && cp "$mission" "$tree/MISSION.md" || exit 2
  nighthook -C "$tree" install claude || exit 2
  trees+=("$tree")
done

# Ctrl-C does not reach a job in the background.
trap 'for tree in "${trees[@]}"; do runaway-guard -C "$tree" stop; done; wait' INT TERM
for tree in "${trees[@]}"; do "$tree/night.sh" > /dev/null & done
wait
for tree in "${trees[@]}"; do morning-brief -C "$tree" --summary; done
