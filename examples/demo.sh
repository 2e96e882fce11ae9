#!/usr/bin/env bash
# Builds the tools and plays one short night in a temporary repository, then prints the brief.
# No model is called: demo/stand-in-agent.sh is a script that acts the agent's part.
# NIGHTKIT_BIN names a folder of tools that are built already.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if [ -z "${NIGHTKIT_BIN:-}" ]; then
  cargo build --quiet --locked --manifest-path "$here/../Cargo.toml" --target-dir "$here/../target"
  NIGHTKIT_BIN=$here/../target/debug
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH="$NIGHTKIT_BIN:$PATH" NIGHTSHIFT_VAULT="$scratch/vault"
unset NIGHTSHIFT_DIR
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

# The project: a shell script, its tests, and a mission.
cp -R "$here/demo/project" "$scratch/slugs"
cd "$scratch/slugs"
git init -q
git config user.name demo
git config user.email demo@example.com
git add -A
git commit -qm 'Turn titles into slugs'

heading() { printf '\n== %s\n' "$*" >&2; }

heading 'Evening: what fails before any work?'
runaway-guard start
tree=$(nightbranch open)
cd "$tree"
verify-gate || true

while runaway-guard; do
  heading "The scripted stand-in for the agent gets task $(handoff next)"
  handoff prompt | episode -i -- bash "$here/demo/stand-in-agent.sh" "$scratch/turn" > /dev/null || true
  verify-gate --move-on || true
  nightbranch land
done

heading 'Morning'
cd "$scratch/slugs"
morning-brief
