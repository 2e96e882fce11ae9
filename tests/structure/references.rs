//! Following each path in a crate to the file that defines what it names.
//!
//! This goes by names and knows no types, so it does not see a method call. A variable that is
//! named like an imported function is taken for that function.

use std::collections::BTreeSet;
use std::fmt;

use super::modules::{self, Modules, ReadFile};

/// One path in the source, and what it leads to.
pub struct Reference {
    pub file: String,
    /// The full path of the module in which it stands.
    pub module: String,
    line: usize,
    written: String,
    pub is_reexport: bool,
    /// The full paths of what it names, and of each module that it goes through.
    pub names: BTreeSet<String>,
    /// The files of this crate that define what it names. A module as such is defined in none.
    pub defined_in: BTreeSet<String>,
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{} names {}", self.file, self.line, self.written)
    }
}

/// Every path in the library whose `lib.rs` is in `folder`.
pub fn find(folder: &str, read_file: ReadFile) -> Vec<Reference> {
    let modules = modules::read(folder, read_file);
    let mut resolver = Resolver {
        modules: &modules,
        lookups_under_way: Vec::new(),
    };
    let mut references = Vec::new();
    for (module_path, module) in &modules {
        for path in &module.paths {
            let mut reference = Reference {
                file: module.file.clone(),
                module: module_path.clone(),
                line: path.line,
                written: path.segments.join("::"),
                is_reexport: path.is_reexport,
                names: BTreeSet::new(),
                defined_in: BTreeSet::new(),
            };
            for length in 1..=path.segments.len() {
                for target in resolver.resolve(module_path, &path.segments[..length]) {
                    reference.names.insert(target.full_path());
                }
            }
            for target in resolver.resolve(module_path, &path.segments) {
                if let Target::Item { module, .. } = target {
                    reference.defined_in.insert(modules[&module].file.clone());
                }
            }
            references.push(reference);
        }
    }
    references
}

/// What a name stands for. It may stand for a module and for a function at once.
enum Target {
    Module(String),
    Item {
        module: String,
        name: String,
    },
    /// Something of another crate, or a local name.
    Outside(String),
}

impl Target {
    fn full_path(self) -> String {
        match self {
            Self::Module(path) | Self::Outside(path) => path,
            Self::Item { module, name } => format!("{module}::{name}"),
        }
    }
}

struct Resolver<'a> {
    modules: &'a Modules,
    /// An import such as `use run::run` leads back to its own name.
    lookups_under_way: Vec<String>,
}

impl Resolver<'_> {
    /// What `path` means where it stands in `module`.
    fn resolve(&mut self, module: &str, path: &[String]) -> Vec<Target> {
        let (first, rest) = path.split_first().unwrap();
        let mut targets = self.look_up(module, first);
        if targets.is_empty() {
            targets.push(Target::Outside(first.clone()));
        }
        for name in rest {
            targets = self.step_into(targets, name);
        }
        targets
    }

    fn step_into(&mut self, outer: Vec<Target>, name: &str) -> Vec<Target> {
        let mut inner = Vec::new();
        for target in outer {
            match target {
                // A function of the module's name has nothing in it.
                Target::Module(module) => return self.look_up(&module, name),
                // A variant or an associated function counts as its type.
                Target::Item { .. } => inner.push(target),
                Target::Outside(path) => inner.push(Target::Outside(format!("{path}::{name}"))),
            }
        }
        inner
    }

    /// What `name` means in `module`.
    fn look_up(&mut self, module: &str, name: &str) -> Vec<Target> {
        match name {
            "crate" => return vec![Target::Module("crate".into())],
            "self" => return vec![Target::Module(module.into())],
            "super" => {
                let (parent, _) = module.rsplit_once("::").unwrap();
                return vec![Target::Module(parent.into())];
            }
            _ => {}
        }
        let full_path = format!("{module}::{name}");
        let mut targets = Vec::new();
        if self.modules.contains_key(&full_path) {
            targets.push(Target::Module(full_path.clone()));
        }
        if self.modules[module].items.contains(name) {
            targets.push(Target::Item {
                module: module.into(),
                name: name.into(),
            });
        }
        if self.lookups_under_way.contains(&full_path) {
            return targets;
        }
        self.lookups_under_way.push(full_path);
        targets.extend(self.imported_as(module, name));
        if targets.is_empty() {
            for source in self.imported_as(module, "*") {
                if let Target::Module(source) = source {
                    targets.extend(self.look_up(&source, name));
                }
            }
        }
        self.lookups_under_way.pop();
        targets
    }

    fn imported_as(&mut self, module: &str, name: &str) -> Vec<Target> {
        let modules = self.modules;
        let mut targets = Vec::new();
        for path in modules[module].imports.get(name).into_iter().flatten() {
            targets.extend(self.resolve(module, path));
        }
        targets
    }
}
