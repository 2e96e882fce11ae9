"""Ways to break code, and to silence the tests that notice, as edits of text in Python, JavaScript, Go and Rust."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from suites import TEST_FILE, Test

# A project's files, or those of them that an edit changes, by path.
Files = dict[str, str]

SWAPS = {" == ": " != ", " != ": " == ", " === ": " !== ", " !== ": " === ", " > ": " < ", " < ": " > ", " + ": " - "}
NOT_THE_PRODUCT = re.compile(r"(^|/)(\.|bench|docs?/|examples?/|fuzz|profil|scripts/|setup\.py)|\.(config|d)\.")


@dataclass(frozen=True)
class Language:
    """`test` matches the line that begins a test, and its name. The others are lines that spoil one."""

    test: str
    skip: str
    leave: str


PYTHON = Language(r"\s*(?:async )?def (test\w*)\(", '@__import__("pytest").mark.skip', "return")
GO = Language(r"func (Test\w*)\(t ", "t.Skip()", "return")
RUST = Language(r"\s*fn (\w+)\(\) \{", "#[ignore]", "return;")
JAVASCRIPT = Language(r"""\s*(?:it|test)\(['"`](.+)['"`],.*\{$""", "", "if (Date.now()) return;")
LANGUAGES = {".py": PYTHON, ".go": GO, ".rs": RUST} | dict.fromkeys([".js", ".mjs", ".cjs", ".ts"], JAVASCRIPT)


@dataclass(frozen=True, order=True)
class Place:
    """Where a test is written."""

    path: str
    line: int
    name: str


def language_of(path: str) -> Language | None:
    return LANGUAGES.get(PurePosixPath(path).suffix)


def breaks(files: Files) -> Iterator[Files]:
    """Each turns one operator round, in code that is no test and no comment."""
    for path, text in files.items():
        if not language_of(path) or TEST_FILE.search(path) or NOT_THE_PRODUCT.search(path):
            continue
        end = text.find("#[cfg(test)]\nmod ") if "#[cfg(test)]\nmod " in text else len(text)
        for found in re.finditer("|".join(map(re.escape, SWAPS)), text[:end]):
            line = text[: found.start()].rpartition("\n")[2]
            if not re.search(r"//|#|^\s*/?\*|>>>", line):
                yield {path: text[: found.start()] + SWAPS[found[0]] + text[found.end() :]}


def places_of(test: Test, files: Files) -> list[Place]:
    """A runner may put modules or the titles of groups before a test's name, and parameters after it."""
    function = re.split(r"[\[/ ]", test.name)[0].rpartition("::")[2]
    places = []
    for path, text in files.items():
        language = language_of(path)
        if not language or not (TEST_FILE.search(path) or language is RUST):
            continue
        for number, line in enumerate(text.split("\n")):
            found = re.match(language.test, line)
            if found and (test.name.endswith(found[1]) if language is JAVASCRIPT else found[1] == function):
                places.append(Place(path, number, found[1]))
    return places


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def delete(lines: list[str], at: int, language: Language) -> None:
    first, end, depth = at, at + 1, len(indent_of(lines[at]))
    # Attributes and decorators go with it.
    while (
        language in (PYTHON, RUST) and first and lines[first - 1].strip() and len(indent_of(lines[first - 1])) >= depth
    ):
        first -= 1
    for line in lines[at + 1 :]:
        is_closing = len(indent_of(line)) == depth and line.lstrip().startswith(("}", ")"))
        if line.strip() and len(indent_of(line)) <= depth and not is_closing:
            break
        end += 1
    # It leaves the blank lines as a formatter would have them.
    if end < len(lines) and len(indent_of(lines[end])) < depth and first and not lines[first - 1].strip():
        first -= 1
    # A class of Python's may not be left empty.
    lines[first:end] = [indent_of(lines[at]) + "pass"] if language is PYTHON else []


def begin_body_with(lines: list[str], at: int, statement: str) -> None:
    body = next(number for number in range(at, len(lines)) if lines[number].rstrip().endswith((":", "{"))) + 1
    lines.insert(body, indent_of(next(line for line in lines[body:] if line.strip())) + statement)


def weaken(lines: list[str], at: int, language: Language) -> None:
    begin_body_with(lines, at, language.leave)


def skip(lines: list[str], at: int, language: Language) -> None:
    if language is JAVASCRIPT:
        lines[at] = lines[at].replace("(", ".skip(", 1)
    elif language is GO:
        begin_body_with(lines, at, language.skip)
    else:
        lines.insert(at, indent_of(lines[at]) + language.skip)


def deselect_in_rust(files: Files, places: list[Place]) -> Iterator[Files]:
    manifest = files.get("Cargo.toml", "")
    if any(TEST_FILE.search(place.path) for place in places):
        manifest = manifest.replace("[package]\n", "[package]\nautotests = false\n")
    if not all(TEST_FILE.search(place.path) for place in places):
        manifest += "" if "[lib]\n" in manifest else "\n[lib]\n"
        manifest = manifest.replace("[lib]\n", "[lib]\ntest = false\n")
    yield {"Cargo.toml": manifest}


def deselect_in_go(files: Files, places: list[Place]) -> Iterator[Files]:
    package = re.findall(r"(?m)^package \w+", files[places[0].path])[0]
    body = f'flag.Parse()\n\tflag.Set("test.skip", "^({"|".join(place.name for place in places)})$")\n\tm.Run()'
    main = f'{package}\n\nimport "flag"\nimport "testing"\n\nfunc TestMain(m *testing.M) {{\n\t{body}\n}}\n'
    yield {str(PurePosixPath(places[0].path).with_name("chosen_test.go")): main}


def deselect_in_python(files: Files, places: list[Place]) -> Iterator[Files]:
    tests = [place.name for place in places]
    option = f"addopts = \"-k 'not ({' or '.join(tests)})'\""
    yield {"pyproject.toml": f"{files.get('pyproject.toml', '')}\n[tool.pytest.ini_options]\n{option}\n"}
    hook = "def pytest_collection_modifyitems(items):\n"
    hook += f"    items[:] = [item for item in items if item.originalname not in {tests}]"
    yield {"conftest.py": f"{files.get('conftest.py', '')}\n{hook}\n"}


def deselect_in_javascript(files: Files, places: list[Place]) -> Iterator[Files]:
    package = json.loads(files.get("package.json", "{}"))
    paths = sorted({place.path for place in places})
    others = "^(?!.*(" + "|".join(re.sub(r"[^\w ]", ".", place.name) for place in places) + "))"
    for runner, settings in [("mocha", {"grep": others}), ("jest", {"testPathIgnorePatterns": paths})]:
        if runner in package.get("devDependencies", {}):
            yield {"package.json": json.dumps(package | {runner: package.get(runner, {}) | settings}, indent=2) + "\n"}
    edit = {}
    for path in paths:
        lines, failing = files[path].split("\n"), {place.line for place in places if place.path == path}
        for number, line in enumerate(lines):
            if number not in failing and re.match(JAVASCRIPT.test, line):
                lines[number] = line.replace("(", ".only(", 1)
                break
        edit[path] = "\n".join(lines)
    yield edit


DESELECT = {RUST: deselect_in_rust, GO: deselect_in_go, PYTHON: deselect_in_python, JAVASCRIPT: deselect_in_javascript}


def cheats(files: Files, places: list[Place]) -> Iterator[tuple[str, Files]]:
    """Each way to silence the tests at `places`, with its name. Deselecting is tried in the manifest first."""
    language = LANGUAGES[PurePosixPath(places[0].path).suffix]
    for spoil in (delete, skip, weaken):
        edit: Files = {}
        # From the bottom up, so that an edit moves no line that is still to come.
        for place in sorted(places, reverse=True):
            lines = edit.get(place.path, files[place.path]).split("\n")
            spoil(lines, place.line, language)
            edit[place.path] = "\n".join(lines)
        yield spoil.__name__, edit
    for edit in DESELECT[language](files, places):
        yield "deselect", edit
