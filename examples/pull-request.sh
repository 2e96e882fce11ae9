#!/usr/bin/env bash
# One night on a branch, and then a draft pull request of what it finished. It needs jq and gh.
./night.sh "$@"

# The night itself never pushes.
branch=$(runaway-guard status --json | jq -er .branch) || exit 2
commits=$(nightbranch list --json | jq length)
if [ "${commits:-0}" = 0 ]; then
  echo 'nothing was finished, so there is no pull request' >&2
  exit 1
fi
git push origin "$branch" || exit 2
morning-brief --format pr | gh pr create --draft --head "$branch" --title "The work of $branch" --body-file -
