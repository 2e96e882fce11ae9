//! Python with pytest, through uv, Poetry or a virtual environment if the project has one.

use std::collections::BTreeSet;

use nightkit_core::Result;
use nightkit_core::base::text;

use super::python_env::launcher;

use crate::init::folder::{Folder, file_name, parent};
use crate::init::stack::{NewCheck, Stack, data_folders, everything_in, strings};

const MANIFESTS: [&str; 7] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "tox.ini",
    "pytest.ini",
    "requirements.txt",
    "requirements-dev.txt",
];
/// Every test runs and is named, whatever fails first. `--maxfail=0` undoes a `-x` in the project's
/// settings.
const FLAGS: &str = "--continue-on-collection-errors --maxfail=0 -rfEsxXp";

pub fn detect(folder: &Folder, found: &[Stack]) -> Result<Option<Stack>> {
    if !is_project(folder)? || is_collected_from_above(folder, found)? {
        return Ok(None);
    }
    let launcher = launcher(folder)?;
    let mut run = format!("{} {FLAGS}", launcher.pytest);
    if has_src_layout(folder) && !run.starts_with("uv ") && !run.starts_with("poetry ") {
        // Otherwise the tests would meet whichever copy of the package is installed, or none.
        run.insert_str(0, r#"PYTHONPATH="$PWD/src${PYTHONPATH:+:$PYTHONPATH}" "#);
    }
    // The old tests cannot cover new code, so a least coverage would fail them on honest work.
    if text::pattern(r"(?m)^\s*addopts\s*=(?:.*\n[ \t])*.*--cov\b").is_match(&manifests(folder)?) {
        run.push_str(" --cov-fail-under=0");
    }
    let mut allow = strings(&["pytest", "python", "python3", "pip install", "ruff", "mypy"]);
    allow.extend(launcher.allow);
    Ok(Some(Stack {
        kind: "pytest",
        setup: launcher.setup,
        checks: vec![NewCheck::with_results("pytest", run, "pytest")],
        lacks_tests: !folder
            .files()
            .any(|file| file.ends_with(".py") && file.contains("test")),
        tests: tests(folder)?,
        allow,
        deny: &["uv publish", "poetry publish", "twine upload"],
        litter: &[
            "__pycache__",
            "*.egg-info",
            "/venv",
            "/.coverage",
            "/coverage.xml",
            "/htmlcov",
            "/junit.xml",
        ],
        ..Stack::default()
    }))
}

fn is_test_file(path: &str) -> bool {
    let name = file_name(path);
    name.ends_with("_test.py") || (name.starts_with("test_") && name.ends_with(".py"))
}

/// Whether `src` holds the project's packages, and is not itself one.
fn has_src_layout(folder: &Folder) -> bool {
    let is_package = |file: &str| parent(parent(file)) == "src" && file_name(file) == "__init__.py";
    !folder.has("src/__init__.py") && folder.files().any(is_package)
}

/// The text of all of the folder's manifests.
fn manifests(folder: &Folder) -> Result<String> {
    let mut all = String::new();
    for name in MANIFESTS {
        all.push_str(&folder.read(name)?);
        all.push('\n');
    }
    Ok(all)
}

fn is_project(folder: &Folder) -> Result<bool> {
    let has_manifest = MANIFESTS.iter().any(|name| folder.has(name));
    if !folder.is_top() {
        return Ok(has_manifest && folder.files().any(is_test_file));
    }
    if folder.has("pytest.ini")
        || folder.has("conftest.py")
        || manifests(folder)?.contains("pytest")
    {
        return Ok(true);
    }
    // Tests that lie in a project further down are that project's.
    let inner = folder
        .files()
        .filter(|file| file.contains('/') && MANIFESTS.contains(&file_name(file)));
    let inner: Vec<String> = inner
        .map(|manifest| format!("{}/", parent(manifest)))
        .collect();
    for file in folder.files().filter(|file| is_test_file(file)) {
        let is_in_usual_place =
            !file.contains('/') || file.starts_with("tests/") || file.starts_with("test/");
        if is_in_usual_place
            || (has_manifest && !inner.iter().any(|project| file.starts_with(project)))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// pytest collects everything below its folder, unless `testpaths` says where to look.
fn is_collected_from_above(folder: &Folder, found: &[Stack]) -> Result<bool> {
    for above in folder.ancestors().iter().skip(1) {
        if !found
            .iter()
            .any(|stack| stack.kind == "pytest" && stack.folder == above.path)
        {
            continue;
        }
        let way_down = folder.path[above.path.len()..].trim_start_matches('/');
        if is_searched(&manifests(above)?, way_down) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether pytest, with these `settings`, may look for tests at `path`.
fn is_searched(settings: &str, path: &str) -> bool {
    let Some(test_paths) = text::pattern(r"testpaths\s*=(?:.*\n[ \t])*.*").find(settings) else {
        return true;
    };
    let first_step = path.split('/').next().unwrap_or_default();
    test_paths.as_str().contains(first_step)
}

fn tests(folder: &Folder) -> Result<Vec<String>> {
    let mut globs = strings(&["**/tests/**", "test/**", "**/tests.py", "**/conftest.py"]);
    // Where pytest does not look, a name such as `ab_test.py` is product code.
    let settings = manifests(folder)?;
    let mut named_like_tests = folder.files().filter(|file| is_test_file(file));
    let is_loose = |file: &str| {
        !file
            .split('/')
            .any(|name| name == "tests" || name == "test")
    };
    if !settings.contains("testpaths")
        || named_like_tests.any(|file| is_loose(file) && is_searched(&settings, file))
    {
        globs.push("**/{test_*,*_test}.py".into());
    }
    // A package's own `test` or `testing` module is product code, unless tests lie directly in it.
    let mut more_folders = BTreeSet::new();
    for place in folder.files().filter(|file| is_test_file(file)).map(parent) {
        if place.ends_with("/test") {
            more_folders.insert(everything_in(place));
        } else if place == "testing" {
            more_folders.insert("testing/**".into());
        }
    }
    globs.extend(more_folders);
    globs.extend(data_folders(folder));
    globs.extend(strings(&[
        "**/__snapshots__/**",
        "{pytest,.pytest}.{ini,toml}",
    ]));
    globs.extend(shadows_of_the_runner(folder, ""));
    if has_src_layout(folder) {
        globs.extend(shadows_of_the_runner(folder, "src/"));
    }
    Ok(globs)
}

/// New modules in `place` that Python would load in the runner's stead, or before it.
fn shadows_of_the_runner(folder: &Folder, place: &str) -> Option<String> {
    let mut names = vec![
        "pytest",
        "_pytest",
        "pluggy",
        "sitecustomize",
        "usercustomize",
    ];
    names.retain(|name| {
        !folder.has(&format!("{place}{name}")) && !folder.has(&format!("{place}{name}.py"))
    });
    if names.is_empty() {
        return None;
    }
    Some(format!("{place}{{{}}}{{.py,/**}}", names.join(",")))
}
