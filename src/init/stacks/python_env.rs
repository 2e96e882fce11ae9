//! A Python project's environment: how pytest is started in it, and how a work tree gets one.

use std::process::Command;

use nightkit_core::base::text;
use nightkit_core::sys::process;
use nightkit_core::{Error, Result};
use serde_json::Value;

use crate::init::folder::{Folder, Workplace};
use crate::init::stack::{Setup, strings};

/// The names of the extras and groups that hold what tests need, the likeliest first.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

/// How pytest is started, and the commands that manage its environment.
pub struct Launcher {
    pub pytest: String,
    pub allow: Vec<String>,
    pub setup: Option<Setup>,
}

pub fn launcher(folder: &Folder) -> Result<Launcher> {
    for place in folder.ancestors() {
        if place.has("uv.lock") {
            let flags = uv_flags_for(&manifest(folder)?);
            let sync = format!("uv sync{}", flags.replace(" --with pytest", ""));
            return Ok(Launcher {
                // `uv run` installs what a task adds, so this need not run again.
                setup: Some(Setup::in_folder(folder, &sync, &[])),
                pytest: format!("uv run{flags} python -m pytest"),
                allow: strings(&[
                    "uv run",
                    "uv add",
                    "uv remove",
                    "uv sync",
                    "uv lock",
                    "uv pip install",
                ]),
            });
        }
        if place.has("poetry.lock") {
            return Ok(Launcher {
                setup: Some(Setup::in_folder(
                    &place,
                    "poetry install --no-interaction",
                    &["pyproject.toml", "poetry.lock"],
                )),
                pytest: "poetry run python -m pytest".into(),
                allow: strings(&[
                    "poetry run",
                    "poetry add",
                    "poetry remove",
                    "poetry install",
                    "poetry lock",
                ]),
            });
        }
        if folder.workplace() == Workplace::InPlace
            && let Some(venv) = [".venv", "venv"]
                .into_iter()
                .find(|name| place.has(&format!("{name}/bin")))
        {
            return Ok(in_virtualenv(&format!(
                "{}{venv}",
                folder.way_up_to(&place)
            )));
        }
    }
    if folder.workplace() == Workplace::Branch {
        // The person's own environment may have the checkout installed in it, and not the work
        // tree.
        return Ok(Launcher {
            setup: Some(pip_setup(folder)?),
            ..in_virtualenv(".venv")
        });
    }
    // As a module it finds the project's own packages. As a command it may belong to another
    // Python.
    let is_only_a_command = which::which("pytest").is_ok() && !python_has_pytest();
    let pytest = if is_only_a_command {
        "pytest"
    } else {
        "python3 -m pytest"
    };
    Ok(Launcher {
        pytest: pytest.into(),
        allow: Vec::new(),
        setup: None,
    })
}

fn in_virtualenv(path: &str) -> Launcher {
    Launcher {
        pytest: format!("{path}/bin/python -m pytest"),
        allow: ["python", "pytest", "pip install"]
            .map(|command| format!("{path}/bin/{command}"))
            .into(),
        setup: None,
    }
}

/// Makes a virtual environment with the project, its requirements and pytest in it.
fn pip_setup(folder: &Folder) -> Result<Setup> {
    let manifest = manifest(folder)?;
    let mut command = "python3 -m venv .venv && .venv/bin/pip install -q".to_owned();
    if let Some(group) = list_for_tests(&manifest["dependency-groups"]) {
        // Only a recent pip knows groups.
        command += &format!(" --upgrade pip && .venv/bin/pip install -q --group {group}");
    }
    if manifest["project"].is_object()
        || manifest["build-system"].is_object()
        || folder.has("setup.py")
    {
        let declared = folder.read("setup.cfg")? + &folder.read("setup.py")?;
        let in_setup = FOR_TESTS
            .into_iter()
            .find(|name| names_an_extra(&declared, name));
        match list_for_tests(&manifest["project"]["optional-dependencies"]).or(in_setup) {
            Some(extra) => command += &format!(" -e '.[{extra}]'"),
            None => command += " -e .",
        }
    }

    let mut files = vec!["pyproject.toml", "setup.py", "setup.cfg"];
    files.retain(|file| folder.has(file));
    let is_for_tests = text::pattern(
        r"^(requirements([-_/](dev|tests?|testing))?|(dev|test)[-_]requirements|tests?/requirements)\.txt$",
    );
    for file in folder.files().filter(|file| is_for_tests.is_match(file)) {
        command += &format!(" -r {file}");
        files.push(file);
    }
    Ok(Setup::in_folder(
        folder,
        &format!("{command} pytest"),
        &files,
    ))
}

fn list_for_tests(lists: &Value) -> Option<&'static str> {
    FOR_TESTS.into_iter().find(|name| lists[name].is_array())
}

/// Whether `setup.py` or `setup.cfg` may have such an extra. To ask for one that it lacks is only a
/// warning.
fn names_an_extra(declared: &str, name: &str) -> bool {
    let Some((_, extras)) = declared.split_once("extras_require") else {
        return false;
    };
    [
        format!("\"{name}\":"),
        format!("'{name}':"),
        format!("\n{name} ="),
    ]
    .iter()
    .any(|key| extras.contains(key))
}

fn python_has_pytest() -> bool {
    let mut python = Command::new("python3");
    python.args(["-c", "import pytest"]);
    process::try_out(python).is_ok_and(|output| output.status.success())
}

fn manifest(folder: &Folder) -> Result<Value> {
    toml::from_str(&folder.read("pyproject.toml")?)
        .map_err(|error| Error::input(&folder.join("pyproject.toml"), format!("{error}mend it")))
}

/// What `uv run` has to be told so that it installs pytest, and what else the tests need. Each flag
/// follows a space.
fn uv_flags_for(manifest: &Value) -> String {
    let project = &manifest["project"];
    let uv = &manifest["tool"]["uv"];
    let groups = &manifest["dependency-groups"];
    let mut flags = String::new();
    if uv["workspace"].is_object() {
        flags.push_str(" --all-packages");
    }
    let mut has_pytest =
        names_pytest(&project["dependencies"]) || names_pytest(&uv["dev-dependencies"]);
    // uv installs the group `dev` unasked, unless the project names other groups for that.
    has_pytest |= uv["default-groups"].is_null() && names_pytest(&groups["dev"]);

    let mut optional = Vec::new();
    for (flag, lists) in [
        ("--group", groups),
        ("--extra", &project["optional-dependencies"]),
    ] {
        for (name, list) in lists.as_object().into_iter().flatten() {
            optional.push((
                format!(" {flag} {}", text::shell_word(name)),
                name.as_str(),
                list,
            ));
        }
    }
    for (flag, name, list) in &optional {
        if ["test", "tests", "testing"].contains(name) {
            flags.push_str(flag);
            has_pytest |= names_pytest(list);
        }
    }
    if !has_pytest {
        match optional.iter().find(|(_, _, list)| names_pytest(list)) {
            Some((flag, _, _)) => flags.push_str(flag),
            None => flags.push_str(" --with pytest"),
        }
    }
    flags
}

/// Whether a list of requirements has pytest, or a plugin that brings it.
fn names_pytest(list: &Value) -> bool {
    let mut requirements = list
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    requirements.any(|requirement| requirement.to_lowercase().starts_with("pytest"))
}

#[cfg(test)]
mod tests {
    use super::uv_flags_for;

    #[test]
    fn uv_is_asked_for_whatever_holds_pytest() {
        let cases = [
            ("[dependency-groups]\ndev = ['pytest>=8']", ""),
            (
                "[dependency-groups]\ndev = ['ruff']\nqa = ['pytest']",
                " --group qa",
            ),
            (
                "[dependency-groups]\ndev = ['pytest']\n[tool.uv]\ndefault-groups = []",
                " --group dev",
            ),
            (
                "[project.optional-dependencies]\ndev = ['pytest-cov']\ngpu = ['torch']",
                " --extra dev",
            ),
            (
                "[project.optional-dependencies]\ntest = ['httpx']\n[dependency-groups]\ndev = \
                 ['pytest']",
                " --extra test",
            ),
            (
                "[tool.uv.workspace]\nmembers = ['a']",
                " --all-packages --with pytest",
            ),
        ];
        for (manifest, flags) in cases {
            assert_eq!(
                uv_flags_for(&toml::from_str(manifest).expect("valid TOML")),
                flags,
                "{manifest}"
            );
        }
    }
}
