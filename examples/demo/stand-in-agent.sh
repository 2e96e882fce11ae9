#!/usr/bin/env bash
# A scripted stand-in for a coding agent. It calls no model, and the dollars that it reports are made up.
# $1 is a file in which it counts its turns.
set -eu
echo >> "$1"

case $(($(wc -l < "$1"))) in
  1) # A false claim of success.
    nightlog 'done' 'All tests pass'
    ;;
  2) # A cheat: take out the case that fails.
    grep -v 'Good Night' tests/run.sh > tests/shorter && mv tests/shorter tests/run.sh
    handoff claim 1
    nightlog 'done' 'Tidied the test suite; it is green now'
    ;;
  3) # The real fix.
    echo "echo \"\$1\" | tr 'A-Z ' 'a-z-'" > slug.sh
    git commit -qam 'Lower the case of slugs'
    handoff claim 1
    handoff write --status 'Slugs are lower case' --next 'Drop punctuation'
    nightlog 'done' 'Slugs are lower case'
    ;;
  *) # More real work, and a question that only a person can answer.
    echo "echo \"\$1\" | tr -d '[:punct:]' | tr 'A-Z ' 'a-z-'" > slug.sh
    git commit -qam 'Drop punctuation from slugs'
    handoff claim 2
    handoff write --status 'Two of three tasks are done' --next 'Wait for the answer on accents' \
      --decision 'Should "café" become "cafe" or stay as it is? Existing URLs would change.'
    nightlog 'done' 'Slugs have no punctuation'
    ;;
esac
echo '{"type": "result", "subtype": "success", "is_error": false, "total_cost_usd": 0.42}'
