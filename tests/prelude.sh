# shellcheck shell=bash
# What every test's script begins with.

set -e -o pipefail

# `set -e` alone would end the script with the code of whichever command failed, and a test that expects a code of its
# last command would pass on an earlier one's. So the script ends with 99 if there was more to run.
failed=
stop_early() {
  echo "the script stopped early, at: $failed" >&2
  exit 99
}
trap 'if [[ $- == *e* ]]; then failed=$BASH_COMMAND; set +e -T; trap stop_early DEBUG; fi' ERR

# `exits CODE COMMAND...` asserts an exit code in the middle of a script. `! COMMAND` would assert nothing there.
exits() {
  local wanted=$1 code=0
  shift
  "$@" || code=$?
  if [ "$code" != "$wanted" ]; then
    echo "the script stopped early, at: $*, which gave $code and not $wanted" >&2
    exit 99
  fi
}
