#!/bin/sh
# Turns a title into the last part of a URL.
printf '%s\n' "$1" | tr ' ' '-'
