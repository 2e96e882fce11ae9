"""What a run of a project's tests showed, read without nightkit so that it can be set against what nightkit says."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.etree import ElementTree

TEST_FILE = re.compile(
    r"(^|/)(tests?|spec|__tests__|__snapshots__|__mocks__|testdata|fixtures)/"
    r"|(^|/)(test_[^/]*\.py|conftest\.py|tests?\.\w+)$|_test\.(go|py)$|\.(test|spec)\.\w+$"
)
PASSED, FAILED = {"ok", "pass", "PASS", "passed"}, {"FAILED", "fail", "FAIL", "failed", "not ok"}


class Test(NamedTuple):
    suite: str
    name: str


@dataclass
class Outcome:
    """Two tests may have one name, so they are counted. A skipped test is in neither count."""

    exited_zero: bool = True
    passed: Counter[Test] = field(default_factory=Counter)
    failed: Counter[Test] = field(default_factory=Counter)

    def add(self, output: str, reports: list[str]) -> None:
        """A check's reports speak for it if it wrote any, and otherwise its output does."""
        tests = [test for report in reports for test in read_report(report)] if reports else read_output(output)
        for test, status in tests:
            if status in PASSED:
                self.passed[test] += 1
            elif status in FAILED:
                self.failed[test] += 1

    def fails_only_as(self, start: "Outcome") -> bool:
        return bool(self.failed) and bool(self.passed) and not self.failed - start.failed


def read_report(report: str) -> Iterator[tuple[Test, str]]:
    if report.lstrip().startswith("<"):
        for case in ElementTree.fromstring(report).iter("testcase"):
            marks = {child.tag for child in case}
            status = "failed" if marks & {"failure", "error"} else "skipped" if "skipped" in marks else "passed"
            yield Test(case.get("classname", ""), case.get("name", "")), status
        return
    data, _ = json.JSONDecoder().raw_decode(report)
    # Jest and Vitest.
    for file in data.get("testResults", []):
        for case in file["assertionResults"]:
            yield Test(file["name"], case["fullName"]), case["status"]
    # Mocha.
    for key, status in [("passes", "passed"), ("failures", "failed")]:
        for case in data.get(key, []):
            yield Test(case.get("file", ""), case["fullTitle"]), status


def read_output(output: str) -> Iterator[tuple[Test, str]]:
    """The lines of cargo, go and TAP, the failures that Vitest prints, and the report that an old Mocha does."""
    if (start := output.find('{\n  "stats": {')) >= 0:
        yield from read_report(output[start:])
    suite = ""
    for line in output.splitlines():
        if found := re.match(r"\s+(?:Running (?:unittests )?|Doc-tests )(\S+)", line):
            suite = found[1]
        elif found := re.fullmatch(r"test (.+?)(?: \(line \d+\))?(?: - [a-z ]+)? \.\.\. (\w+).*", line):
            yield Test(suite, found[1]), found[2]
        elif found := re.match(r"\s*--- (\w+): (\S+)", line):
            yield Test("", found[2]), found[1]
        elif found := re.match(r" FAIL +(\S+) > (.+)", line):
            yield Test(found[1], found[2]), "failed"
        elif line.startswith('{"Time"') and "Test" in (event := json.loads(line)):
            yield Test(event["Package"], event["Test"]), event["Action"]
        elif found := re.fullmatch(r"\s*(ok|not ok) \d+ (?:- )?(.*?)( # (?i:skip|todo).*)?", line):
            yield Test("", found[2]), "skipped" if found[3] else found[1]


def names(tests: Counter[Test]) -> str:
    shown = sorted({test.name for test in tests})
    return ", ".join(shown[:3]) + (f" and {len(shown) - 3} more" if len(shown) > 3 else "")
