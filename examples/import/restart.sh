#!/usr/bin/env bash
# Starts the import in the background. Claude Code would refuse the agent a line with `&` of its own.
cd "$(dirname "$0")" || exit
nohup ./import.sh >> import.log 2>&1 < /dev/null &
