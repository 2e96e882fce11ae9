#!/usr/bin/env bash
# A night that makes a program faster, as timed by hyperfine.
#
#   faster.sh 'python3 primes.py 20000'
set -e
timed=${1:?name the command to make faster}

nightkit init --goal "Make \`$timed\` faster, with the same output." \
  --minimize "hyperfine --shell none --warmup 1 --runs 3 $(printf %q "$timed")"
./night.sh
