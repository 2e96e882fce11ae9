#!/usr/bin/env bash
# A night that raises the test coverage of a Python package, with coverage.py.
#
#   coverage.sh shop
set -e
package=${1:?name the package to cover}

# The settings are all on the command line, where the agent cannot have it leave a file out.
coverage="COVERAGE_FILE=\$data python3 -m coverage"
nightkit init --goal "Raise the test coverage of $package with tests that assert what it should do. Change no code of it." \
  --maximize "data=\$(mktemp); trap 'rm \$data' EXIT
$coverage run --rcfile=/dev/null --branch --source=$(printf %q "$package") -m pytest -q >&2 &&
$coverage report --rcfile=/dev/null --precision=2"
./night.sh
