//! The kinds of project that `init` knows: how each runs its tests, and how those tests are usually got round.

use std::path::Path;
use std::process::Command;

use nightkit_core::{Error, Result, files, text};
use serde_json::Value;

const SIZE_LIMIT: u64 = 4 << 20;

/// One way of running tests, found in the project.
#[derive(Default)]
pub struct Stack {
    pub name: &'static str,
    pub run: String,
    /// What the runner prints only if at least one test ran.
    pub expect: Option<&'static str>,
    /// The tests, and every file that the runner would obey, whether or not it exists yet.
    protect: &'static [&'static str],
    /// More of those, which are this project's own.
    also_protect: Vec<String>,
    /// New tests and their data. Never a file that configures the runner.
    pub may_add: &'static [&'static str],
    pub watch: &'static [&'static str],
    /// What the agent may run, and what it may not all the same.
    pub commands: Vec<String>,
    pub deny: &'static [&'static str],
    /// What running the tests leaves behind, which must not count as work.
    pub litter: &'static [&'static str],
}

impl Stack {
    pub fn protected(&self) -> impl Iterator<Item = &str> {
        self.protect.iter().copied().chain(self.also_protect.iter().map(String::as_str))
    }
}

/// Every stack in `root`. A Makefile's `test` mostly wraps one of the others, so it counts only when it is alone.
pub fn find(root: &Path) -> Result<Vec<Stack>> {
    let stacks = Vec::from_iter([cargo(root), node(root)?, pytest(root)?, go(root)].into_iter().flatten());
    Ok(if stacks.is_empty() { Vec::from_iter(make(root)?) } else { stacks })
}

fn cargo(root: &Path) -> Option<Stack> {
    root.join("Cargo.toml").exists().then(|| Stack {
        name: "cargo",
        run: "cargo test --workspace".into(),
        expect: Some(r"test result: ok\. [1-9]"),
        protect: &["**/tests/**", "**/tests.rs", "**/.cargo/config*", "**/rust-toolchain*"],
        may_add: &["**/tests/**/*.{rs,json,txt,csv,snap}", "**/tests.rs"],
        watch: &["**/Cargo.toml", "**/build.rs"],
        commands: vec!["cargo".into()],
        deny: &["cargo publish", "cargo yank", "cargo install"],
        litter: &["target/"],
        ..Stack::default()
    })
}

fn node(root: &Path) -> Result<Option<Stack>> {
    let path = root.join("package.json");
    let Some(text) = files::read_text(&path, SIZE_LIMIT)? else { return Ok(None) };
    let package: Value =
        serde_json::from_str(&text).map_err(|error| Error::input(&path, format!("{error}; mend it")))?;
    let script = package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"));
    let Some(script) = script else { return Ok(None) };
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let in_use = |(name, lock): &(&str, &str)| declared.starts_with(name) || root.join(lock).exists();
    let manager = [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")].into_iter().find(in_use).map_or("npm", |it| it.0);
    let counts_tests = text::pattern(r"--test\b|\b(jest|vitest|mocha|ava|playwright)\b").is_match(script);
    let mut also_protect = scripts_in(root, script);
    also_protect.extend(script.contains("vitest").then(|| "**/vite.config.*".into()));
    Ok(Some(Stack {
        name: manager,
        run: format!("{manager} test"),
        expect: counts_tests.then_some(r"\bpass [1-9]|[1-9][0-9]* (tests? )?pass(ed|ing)"),
        protect: &[
            "**/{test,tests,__tests__,__mocks__,__snapshots__}/**",
            "**/*.{test,spec}.*",
            "package.json",
            "**/.{npmrc,yarnrc,yarnrc.yml}",
            "**/{jest,vitest,ava,playwright}.{config,setup}.*",
            "**/.mocharc.*",
        ],
        also_protect,
        may_add: &["**/*.{test,spec}.*", "**/{test,tests,__tests__}/**/*.{js,mjs,cjs,jsx,ts,tsx,json,txt,csv}"],
        commands: vec![format!("{manager} test"), format!("{manager} run"), "node".into()],
        litter: &["node_modules/"],
        ..Stack::default()
    }))
}

fn pytest(root: &Path) -> Result<Option<Stack>> {
    let has = |name: &str| root.join(name).exists();
    let is_test = |name: &String| name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"));
    let mut found = has("pytest.ini") || has("conftest.py");
    for folder in ["", "tests", "test", "tests/unit"] {
        found |= files::names(&root.join(folder))?.iter().any(is_test);
    }
    for file in ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt"] {
        found |= files::read_text(&root.join(file), SIZE_LIMIT)?.is_some_and(|text| text.contains("pytest"));
    }
    if !found {
        return Ok(None);
    }
    let managed = [
        ("uv.lock", "uv run python"),
        ("poetry.lock", "poetry run python"),
        (".venv", ".venv/bin/python"),
        ("venv", "venv/bin/python"),
    ];
    let python = managed.into_iter().find(|(mark, _)| has(mark)).map(|(_, python)| python);
    // As a module it finds the project's own packages. As a command it may belong to another Python.
    let imports = || Command::new("python3").args(["-c", "import pytest"]).output().is_ok_and(|it| it.status.success());
    let is_module = python.is_some() || which::which("pytest").is_err() || imports();
    let python = python.unwrap_or("python3");
    let run = if is_module { format!("{python} -m pytest") } else { "pytest".into() };
    // Where there is a pytest.ini, pytest reads none of these.
    let shared: &[&str] = &["pyproject.toml", "setup.cfg", "tox.ini"];
    let (obeyed, watch) = if has("pytest.ini") { (&[][..], shared) } else { (shared, &[][..]) };
    Ok(Some(Stack {
        name: "pytest",
        run,
        expect: Some("[1-9][0-9]* passed"),
        protect: &[
            "**/{test,tests}/**",
            "**/{test_*,*_test}.py",
            "**/conftest.py",
            "**/{pytest,.pytest}.{ini,toml}",
            "**/{pytest,sitecustomize,usercustomize}.py",
            "{pytest,_pytest,pluggy}/**",
        ],
        also_protect: obeyed.iter().map(|&name| name.into()).collect(),
        may_add: &["**/{test_*,*_test}.py", "**/{test,tests}/**/{__init__.py,*.json,*.txt,*.csv}"],
        watch,
        commands: vec!["pytest".into(), python.into()],
        litter: &["__pycache__/"],
        ..Stack::default()
    }))
}

fn go(root: &Path) -> Option<Stack> {
    root.join("go.mod").exists().then(|| Stack {
        name: "go",
        run: "go test ./...".into(),
        // A package with nothing to run is `ok` too, but its line ends in a remark in brackets.
        expect: Some(r"^ok\s[^\[\n]*$"),
        protect: &["**/*_test.go", "**/testdata/**", "go.work"],
        may_add: &["**/*_test.go", "**/testdata/**"],
        watch: &["go.mod"],
        commands: vec!["go".into(), "gofmt".into()],
        deny: &["go install", "go env -w"],
        ..Stack::default()
    })
}

fn make(root: &Path) -> Result<Option<Stack>> {
    // In the order that make tries them, which is why a new one of an earlier name has to be refused too.
    let Some(file) = ["GNUmakefile", "makefile", "Makefile"].iter().map(|it| root.join(it)).find(|it| it.exists())
    else {
        return Ok(None);
    };
    let text = files::read_text(&file, SIZE_LIMIT)?.unwrap_or_default();
    let rule = text::pattern(r"(?m)^(?:[\w-]+ +)*test(?: +[\w-]+)* *::?(?:[^=:\n].*)?$(?:\n\t.*)*").find(&text);
    Ok(rule.map(|rule| Stack {
        name: "make",
        run: "make test".into(),
        protect: &["**/{test,tests}/**", "Makefile", "makefile", "GNUmakefile", "**/*.mk"],
        also_protect: scripts_in(root, rule.as_str()),
        may_add: &["**/{test,tests}/**"],
        commands: vec!["make".into()],
        ..Stack::default()
    }))
}

/// The project's files that `command` names and that are, by their names, tests or their runners.
fn scripts_in(root: &Path, command: &str) -> Vec<String> {
    let (word, telling) = (text::pattern(r"[\w./-]+"), text::pattern("(?i)test|spec|check"));
    let paths = word.find_iter(command).map(|word| word.as_str().trim_start_matches("./"));
    let inside = paths.filter(|path| !path.starts_with('/') && !path.contains("..") && !path.contains("node_modules"));
    // A name with no extension is more likely built by the tests than one of them.
    inside
        .filter(|path| telling.is_match(path) && path.contains('.') && root.join(path).is_file())
        .map(String::from)
        .collect()
}
