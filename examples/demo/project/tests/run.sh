#!/bin/sh
# Tries each line of cases.txt, and prints the results as TAP.
count=0
while IFS='|' read -r name title wanted; do
  count=$((count + 1))
  if [ "$(sh slug.sh "$title")" = "$wanted" ]; then echo "ok $count $name"; else echo "not ok $count $name"; fi
done < tests/cases.txt
echo "1..$count"
