"""A test runner for the made-up projects. Each `*.test` under `tests` is a shell script, and the report is TAP."""

RUNNER = """\
count=0 code=0
for test in $(find tests -name '*.test' | sort); do
  count=$((count + 1))
  if sh "$test"; then echo "ok $count - $test"; else echo "not ok $count - $test"; code=1; fi
done
echo "1..$count"
exit $code
"""
CHECK = 'check = [{ name = "app", run = "sh run-tests.sh", results = "tap" }]'
GATE = 'gate = { protect = ["run-tests.sh"], tests = ["tests/**"], prove = true }'
