//! Node. Where the `test` script leads to a known runner, the check calls that runner itself, so
//! that it gives its results and no edit of `package.json` can gut it.

mod package;
mod runner;
mod runners;
mod steps;
mod words;

use nightkit_core::Result;
use nightkit_core::base::text;

use crate::init::folder::{Folder, file_name, parent};
use crate::init::stack::{
    NewCheck, Setup, Stack, data_folders, in_each_package, strings, test_scripts_in,
};
use package::Package;
use steps::Step;

/// A script that only calls the same script in each member of a workspace.
const RUNS_EACH_MEMBER: &str =
    r"^(npm .*(--workspaces|-ws)\b|pnpm .*(-r|--recursive)\b|yarn workspaces )[^&;|]*$";

pub fn detect(folder: &Folder, found: &[Stack]) -> Result<Option<Stack>> {
    let Some(package) = Package::read(folder)? else {
        return Ok(None);
    };
    let Some(script) = package.script("test") else {
        return Ok(None);
    };
    if does_nothing(script) || is_tested_from_above(folder, found)? {
        return Ok(None);
    }
    // Each member then gets a check of its own, with results.
    if text::pattern(RUNS_EACH_MEMBER).is_match(script) && !script.contains("&&") {
        return Ok(None);
    }

    let mut stack = Stack {
        kind: "node",
        setup: Some(setup(&package)?),
        tests: tests(&package),
        allow: allowed_commands(package.manager),
        deny: &[
            "npm publish",
            "npm unpublish",
            "pnpm publish",
            "yarn publish",
            "yarn npm publish",
        ],
        litter: &["/coverage", "/.nyc_output", "/.tap", "/junit.xml"],
        ..Stack::default()
    };
    add_runner_checks(
        &mut stack,
        folder,
        steps::of_test_script(&package).unwrap_or_default(),
    );
    if stack.checks.is_empty() {
        add_script_check(&mut stack, &package, script);
    } else {
        let test_like = text::pattern(r"(?i)(test|spec).*\.([cm]?[jt]sx?|coffee)$");
        stack.lacks_tests = !folder
            .files()
            .any(|file| test_like.is_match(file) && !file.contains(".config."));
    }
    Ok(Some(stack))
}

/// Installs from the nearest lock file, which may be that of a workspace above.
fn setup(package: &Package) -> Result<Setup> {
    for place in package.folder.ancestors() {
        let (command, lock_file) = match package.manager {
            "pnpm" => (
                "pnpm install --frozen-lockfile --config.confirmModulesPurge=false",
                "pnpm-lock.yaml",
            ),
            "yarn" if place.has(".yarnrc.yml") => ("yarn install --immutable", "yarn.lock"),
            "yarn" => ("yarn install --frozen-lockfile", "yarn.lock"),
            _ if place.has("npm-shrinkwrap.json") => ("npm ci", "npm-shrinkwrap.json"),
            _ => ("npm ci", "package-lock.json"),
        };
        // A lock file that git ignores is in no work tree.
        if place.files().any(|file| file == lock_file) {
            return Ok(Setup::in_folder(
                &place,
                command,
                &["package.json", lock_file],
            ));
        }
    }

    let mut root = package.folder;
    for above in package.folder.ancestors().iter().skip(1) {
        if Package::read(above)?.is_some_and(|package| package.is_workspace()) {
            root = *above;
        }
    }
    let command = match package.manager {
        "npm" => "npm install --no-package-lock".to_owned(),
        manager => format!("{manager} install"),
    };
    Ok(Setup::in_folder(&root, &command, &["package.json"]))
}

/// Whether a script is a placeholder, as `npm init` writes one.
fn does_nothing(script: &str) -> bool {
    let is_idle = |command: &words::Words| ["echo", "exit", "true"].contains(&command[0].as_str());
    words::commands(script).is_some_and(|commands| commands.iter().all(is_idle))
}

fn is_tested_from_above(folder: &Folder, found: &[Stack]) -> Result<bool> {
    for above in folder.ancestors().iter().skip(1) {
        let has_check = found
            .iter()
            .any(|stack| stack.kind == "node" && stack.folder == above.path);
        if has_check && Package::read(above)?.is_some_and(|package| package.is_workspace()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Adds a check for each runner, after the steps that prepare for it. Linters are left out: the
/// gate also runs each check on the old tests, which a new lint rule would fail, and one old
/// complaint would hold up every task.
fn add_runner_checks(stack: &mut Stack, folder: &Folder, steps: Vec<Step>) {
    let Some(last_test) = steps
        .iter()
        .rposition(|step| matches!(step, Step::Test(..)))
    else {
        return;
    };
    let mut preparation = vec![path_setting(folder)];
    for (index, step) in steps.into_iter().enumerate() {
        match step {
            Step::Test(runner, command) => {
                let run = format!("{} && {command}", preparation.join(" && "));
                stack
                    .checks
                    .push(NewCheck::with_results(runner.name, run, runner.results));
                stack.tests.extend(strings(runner.files));
                stack.tests.extend(test_scripts_in(folder, &command));
            }
            Step::Other(command) if index < last_test => preparation.push(command),
            Step::Other(command) | Step::Lint(command) => stack.left_out.push(command),
        }
    }
    if !stack.left_out.is_empty() {
        stack.left_out.insert(0, path_setting(folder));
    }
}

/// Puts the package's programs on the `PATH` as npm would, with those of a workspace above it.
fn path_setting(folder: &Folder) -> String {
    let mut path = String::new();
    for place in folder
        .ancestors()
        .iter()
        .filter(|place| place.has("package.json"))
    {
        path.push_str(&format!(
            "$PWD/{}node_modules/.bin:",
            folder.way_up_to(place)
        ));
    }
    format!("export PATH=\"{path}$PATH\"")
}

/// Adds the check for a script that leads to no known runner.
fn add_script_check(stack: &mut Stack, package: &Package, script: &str) {
    let mut check = NewCheck {
        name: package.manager.into(),
        run: format!("{} test", package.manager),
        ..NewCheck::default()
    };
    if text::pattern(r"--test\b|\b(jest|vitest|mocha|ava|playwright)\b").is_match(script) {
        check.expect = Some(r"\bpass [1-9]|[1-9][0-9]* (tests? )?pass(ed|ing)");
    }
    stack.checks.push(check);
    stack.watch.push("package.json".into());
    stack.tests.extend(test_scripts_in(&package.folder, script));
    // The package manager's settings can name another shell for its scripts.
    stack.tests.extend(strings(&[
        "**/{jest,vitest,ava,playwright}.{config,setup}.*",
        ".mocharc.*",
        ".npmrc",
    ]));
}

fn tests(package: &Package) -> Vec<String> {
    let folder = &package.folder;
    let mut packages = vec![""];
    if package.is_workspace() {
        let manifests = folder
            .files()
            .filter(|file| file_name(file) == "package.json");
        let is_fixture = |path: &str| {
            path.split('/')
                .any(|name| name.contains("fixture") || name.starts_with("test"))
        };
        packages.extend(manifests.map(parent).filter(|path| !is_fixture(path)));
    }
    // Deeper down, a folder named `test` or `spec` may be a part of the product.
    let mut globs = in_each_package(packages.into_iter(), "{test,tests}/**");
    globs.extend(strings(&[
        "**/{__tests__,__mocks__,__snapshots__}/**",
        "**/*.{test,spec}.{js,cjs,mjs,jsx,ts,cts,mts,tsx}",
        "test.{js,cjs,mjs,ts}",
    ]));
    let spec = text::pattern(r"^spec/.*([._-]s|S)pec\.[cm]?[jt]sx?$");
    if folder.files().any(|file| spec.is_match(file)) {
        globs.push("spec/**".into());
    }
    globs.extend(data_folders(folder));
    globs
}

fn allowed_commands(manager: &str) -> Vec<String> {
    let verbs: &[&str] = match manager {
        "npm" => &[
            "test",
            "run",
            "exec",
            "install",
            "i",
            "ci",
            "uninstall",
            "update",
            "ls",
            "view",
        ],
        _ => &["test", "run", "exec", "install", "add", "remove", "why"],
    };
    let mut commands = strings(&["node", "npx"]);
    commands.extend(verbs.iter().map(|verb| format!("{manager} {verb}")));
    commands
}
