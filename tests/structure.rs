//! The shape of the source, as ARCHITECTURE.md gives it.

mod modules;
mod references;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use references::Reference;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CORE: &str = "nightkit-core";

/// Each may use only itself and those before it.
const LAYERS: [&str; 4] = ["base", "model", "sys", "store"];

/// What the model may not name.
const INPUT_AND_OUTPUT: &[&str] = &[
    "std::env",
    "std::fs",
    "std::io",
    "std::process",
    "std::thread",
    "crate::base::cli::main",
    "crate::base::cli::print",
    "crate::base::cli::print_json",
    "crate::base::cli::read_stdin",
    "crate::base::cli::say",
    "crate::base::cli::stream",
    "crate::base::clock::now",
    "crate::base::file_image",
    "crate::base::files",
    "crate::base::home",
];

#[test]
fn each_layer_of_the_core_uses_only_those_before_it() {
    assert_none(uses_of_later_layers(&references_in(CORE)));
}

#[test]
fn the_model_does_no_input_or_output() {
    assert_none(input_and_output_in_the_model(&references_in(CORE)));
}

#[test]
fn the_core_has_no_circle() {
    assert_none(circles(&references_in(CORE)));
}

#[test]
fn no_tool_has_a_circle() {
    let mut found = Vec::new();
    for tool in tool_folders() {
        found.extend(circles(&references_in(&tool)));
    }
    assert_none(found);
}

#[test]
fn the_nightkit_command_has_no_circle() {
    assert_none(circles(&references_in("")));
}

#[test]
fn no_tool_depends_on_another() {
    let manifests: Vec<toml::Table> = tool_folders().iter().map(|tool| manifest(tool)).collect();
    assert_none(dependencies_among(&manifests));
}

#[track_caller]
fn assert_none(problems: Vec<String>) {
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

fn manifest(folder: &str) -> toml::Table {
    let path = Path::new(ROOT).join(folder).join("Cargo.toml");
    fs::read_to_string(path).unwrap().parse().unwrap()
}

/// Every member of the workspace but the core.
fn tool_folders() -> Vec<String> {
    let mut folders = Vec::new();
    for member in manifest(".")["workspace"]["members"].as_array().unwrap() {
        folders.push(member.as_str().unwrap().to_owned());
    }
    folders.retain(|folder| folder != CORE);
    assert!(!folders.is_empty());
    folders
}

fn references_in(crate_folder: &str) -> Vec<Reference> {
    let read = |file: &str| fs::read_to_string(Path::new(ROOT).join(file)).ok();
    let source_folder = Path::new(crate_folder).join("src");
    let found = references::find(source_folder.to_str().unwrap(), &read);
    assert!(!found.is_empty());
    found
}

/// Whether `path` is `outer` or something in it.
fn is_within(path: &str, outer: &str) -> bool {
    path == outer || path.starts_with(&format!("{outer}::"))
}

fn layer_of(path: &str) -> Option<usize> {
    LAYERS
        .iter()
        .position(|layer| is_within(path, &format!("crate::{layer}")))
}

fn uses_of_later_layers(references: &[Reference]) -> Vec<String> {
    let mut found = Vec::new();
    for reference in references {
        let Some(own_layer) = layer_of(&reference.module) else {
            if reference.module != "crate" {
                found.push(format!("{} is in no layer", reference.file));
            }
            continue;
        };
        let is_later = |path: &String| layer_of(path).is_some_and(|layer| layer > own_layer);
        if reference.names.iter().any(is_later) {
            found.push(format!("{reference}, which is of a later layer"));
        }
    }
    found.dedup();
    found
}

fn input_and_output_in_the_model(references: &[Reference]) -> Vec<String> {
    let is_forbidden = |path: &String| INPUT_AND_OUTPUT.iter().any(|outer| is_within(path, outer));
    let mut found = Vec::new();
    for reference in references {
        if is_within(&reference.module, "crate::model") && reference.names.iter().any(is_forbidden)
        {
            found.push(format!("{reference}, which is input or output"));
        }
    }
    found
}

/// For each file, the other files whose items it uses, each with the first place that does.
type Imports<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Reference>>;

/// At least one circle through each file that is in any.
fn circles(references: &[Reference]) -> Vec<String> {
    let mut imports = Imports::new();
    for reference in references {
        for defining_file in &reference.defined_in {
            if !reference.is_reexport && *defining_file != reference.file {
                let of_file = imports.entry(&reference.file).or_default();
                of_file.entry(defining_file).or_insert(reference);
            }
        }
    }
    let mut found = Vec::new();
    let mut reported = BTreeSet::new();
    for &file in imports.keys() {
        if reported.contains(file) {
            continue;
        }
        let Some(circle) = shortest_circle(&imports, file) else {
            continue;
        };
        let mut words = String::from("These files import each other in a circle:");
        for step in circle {
            reported.insert(step.file.as_str());
            words.push_str(&format!("\n  {step}"));
        }
        found.push(words);
    }
    found
}

fn shortest_circle<'a>(imports: &Imports<'a>, start: &'a str) -> Option<Vec<&'a Reference>> {
    let mut seen = BTreeSet::new();
    let mut queue = VecDeque::from([(start, Vec::new())]);
    while let Some((file, route)) = queue.pop_front() {
        let Some(imported) = imports.get(file) else {
            continue;
        };
        for (&next, &reference) in imported {
            let mut route = route.clone();
            route.push(reference);
            if next == start {
                return Some(route);
            }
            if seen.insert(next) {
                queue.push_back((next, route));
            }
        }
    }
    None
}

fn dependencies_among(manifests: &[toml::Table]) -> Vec<String> {
    let names: Vec<&str> = manifests.iter().map(package_name).collect();
    let mut found = Vec::new();
    for manifest in manifests {
        for dependency in dependencies(manifest) {
            if names.contains(&dependency) {
                found.push(format!(
                    "{} depends on {dependency}",
                    package_name(manifest)
                ));
            }
        }
    }
    found
}

fn package_name(manifest: &toml::Table) -> &str {
    manifest["package"]["name"].as_str().unwrap()
}

/// The packages that a manifest depends on in any way, on any system.
fn dependencies(manifest: &toml::Table) -> Vec<&str> {
    let mut packages = Vec::new();
    for (key, value) in manifest {
        if key == "target" {
            for of_one_system in value.as_table().unwrap().values() {
                packages.extend(dependencies(of_one_system.as_table().unwrap()));
            }
        } else if key.ends_with("dependencies") {
            for (name, details) in value.as_table().unwrap() {
                let real_name = details.get("package").and_then(toml::Value::as_str);
                packages.push(real_name.unwrap_or(name));
            }
        }
    }
    packages
}

/// The checks above, held to sources that are made up to pass or fail them.
mod made_up {
    use super::*;

    fn references_in(files: &[(&str, &str)]) -> Vec<Reference> {
        let files = BTreeMap::from_iter(files.iter().copied());
        references::find("src", &|file| files.get(file).map(|text| text.to_string()))
    }

    /// `a.rs` uses `b.rs` through a re-export, and `b.rs` ends with `rest_of_b`.
    fn circles_with(rest_of_b: &str) -> Vec<String> {
        circles(&references_in(&[
            (
                "src/lib.rs",
                "mod a; mod b; pub use a::{A, a}; pub use b::B as Renamed;",
            ),
            (
                "src/a.rs",
                "use crate::Renamed; pub struct A; pub fn a() {}",
            ),
            ("src/b.rs", &format!("pub struct B;\n{rest_of_b}")),
        ]))
    }

    #[test]
    fn a_circle_is_named_line_by_line() {
        let expected = "These files import each other in a circle:\n  \
                        src/a.rs:1 names crate::Renamed\n  \
                        src/b.rs:2 names super::A";
        assert_eq!(circles_with("use super::A;"), [expected]);
    }

    #[test]
    fn a_circle_is_found_however_the_path_is_written() {
        for code in [
            "fn f() { crate::a(); }",
            "fn f() { crate::a::A::default(); }",
            "use crate::a::{self as other}; fn f(_: other::A) {}",
            "use super::*; fn f(_: A) {}",
            "fn f() { use crate::A; }",
            "fn f() { assert!(g(crate::a())); }",
            "#[cfg(not(test))] mod inner { use super::super::A; }",
        ] {
            assert_eq!(circles_with(code).len(), 1, "{code}");
        }
    }

    #[test]
    fn tests_and_reexports_make_no_circle() {
        for code in [
            "pub use crate::A;",
            "#[cfg(test)] mod tests { use crate::A; }",
            "impl B { #[cfg(test)] fn f(_: crate::A) {} }",
        ] {
            assert_none(circles_with(code));
        }
    }

    fn core_with_model(model: &str) -> Vec<Reference> {
        references_in(&[
            ("src/lib.rs", "mod base; mod model; mod sys;"),
            (
                "src/base.rs",
                "pub mod clock { pub fn now() {} pub struct Time; }",
            ),
            ("src/model/mod.rs", model),
            (
                "src/sys.rs",
                "pub use crate::base::clock::Time; pub fn git() { std::fs::read(); }",
            ),
        ])
    }

    #[test]
    fn a_later_layer_is_found_and_an_earlier_one_is_not() {
        let found = |model| uses_of_later_layers(&core_with_model(model));
        assert_eq!(
            found("\nfn f() { crate::sys::git() }"),
            ["src/model/mod.rs:2 names crate::sys::git, which is of a later layer"]
        );
        assert_eq!(found("pub use crate::sys::Time;").len(), 1);
        assert_none(found("use crate::base::clock::Time;"));
    }

    #[test]
    fn input_and_output_are_found_in_the_model_alone() {
        let found = |model| input_and_output_in_the_model(&core_with_model(model));
        assert_eq!(found("use std::{fmt, fs::File};").len(), 1);
        assert_eq!(
            found("use crate::base::clock; fn f() { clock::now() }").len(),
            1
        );
        assert_none(found("use crate::base::clock; fn f(now: clock::Time) {}"));
    }

    #[test]
    fn a_dependency_is_found_under_another_name() {
        let manifests = [
            "package.name = 'a'\ndependencies.serde = '1'",
            "package.name = 'b'\ntarget.unix.dev-dependencies.x.package = 'a'",
        ];
        let manifests = manifests.map(|text| text.parse().unwrap());
        assert_eq!(dependencies_among(&manifests), ["b depends on a"]);
    }
}
