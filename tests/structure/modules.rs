//! Reading a crate's modules: what each defines, imports and names, without its tests.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// Gives the text of a file, if there is one.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A crate's modules by their full paths, such as `crate::base::text`.
pub type Modules = BTreeMap<String, Module>;

/// What stands in a function's body counts as its module's.
#[derive(Default)]
pub struct Module {
    pub file: String,
    /// The names of its own items.
    pub items: BTreeSet<String>,
    /// The paths that `use` brings in under each name. Those of globs are under `*`.
    pub imports: BTreeMap<String, Vec<Vec<String>>>,
    pub paths: Vec<WrittenPath>,
}

/// A path as it stands in the source.
pub struct WrittenPath {
    pub segments: Vec<String>,
    pub line: usize,
    pub is_reexport: bool,
}

/// Reads the library whose `lib.rs` is in `folder`.
pub fn read(folder: &str, read_file: ReadFile) -> Modules {
    let mut collector = Collector {
        folder,
        read_file,
        modules: Modules::new(),
        current: "crate".into(),
    };
    collector.visit_first_of(&[format!("{folder}/lib.rs")]);
    collector.modules
}

struct Collector<'a> {
    folder: &'a str,
    read_file: ReadFile<'a>,
    modules: Modules,
    /// The full path of the module that is being read.
    current: String,
}

impl Collector<'_> {
    fn module(&mut self) -> &mut Module {
        self.modules.entry(self.current.clone()).or_default()
    }

    /// Reads the current module from the first of `files` that exists.
    fn visit_first_of(&mut self, files: &[String]) {
        for file in files {
            if let Some(text) = (self.read_file)(file) {
                let syntax =
                    syn::parse_file(&text).unwrap_or_else(|error| panic!("{file}: {error}"));
                self.module().file = file.clone();
                self.visit_file(&syntax);
                return;
            }
        }
        panic!("there is none of {files:?}");
    }

    fn add_path(&mut self, path: &[&Ident], is_reexport: bool) {
        let Some(last) = path.last() else {
            return;
        };
        self.module().paths.push(WrittenPath {
            segments: segments(path),
            line: last.span().start().line,
            is_reexport,
        });
    }

    fn add_use<'a>(&mut self, mut path: Vec<&'a Ident>, tree: &'a UseTree, is_reexport: bool) {
        let name = match tree {
            UseTree::Path(step) => {
                path.push(&step.ident);
                return self.add_use(path, &step.tree, is_reexport);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(path.clone(), tree, is_reexport);
                }
                return;
            }
            UseTree::Name(leaf) => {
                push_unless_self(&mut path, &leaf.ident);
                path.last().unwrap().to_string()
            }
            UseTree::Rename(leaf) => {
                push_unless_self(&mut path, &leaf.ident);
                leaf.rename.to_string()
            }
            UseTree::Glob(_) => "*".into(),
        };
        self.module()
            .imports
            .entry(name)
            .or_default()
            .push(segments(&path));
        self.add_path(&path, is_reexport);
    }

    /// The arguments of a macro or an attribute have no known syntax, so any names that are joined
    /// by `::` count as a path.
    fn add_paths_in(&mut self, tokens: &TokenStream) {
        let tokens: Vec<TokenTree> = tokens.clone().into_iter().collect();
        let mut path = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Group(group) => self.add_paths_in(&group.stream()),
                TokenTree::Ident(name) => {
                    if !ends_with(&tokens[..index], "::") {
                        self.add_path(&path, false);
                        path.clear();
                    }
                    let is_field_or_method =
                        ends_with(&tokens[..index], ".") && !ends_with(&tokens[..index], "..");
                    if !is_field_or_method {
                        path.push(name);
                    }
                }
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
        self.add_path(&path, false);
    }
}

impl Visit<'_> for Collector<'_> {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = attributes_and_name(item);
        if is_for_tests(attributes) {
            return;
        }
        if let Some(name) = name {
            self.module().items.insert(name.to_string());
        }
        visit::visit_item(self, item);
    }

    fn visit_impl_item_fn(&mut self, function: &syn::ImplItemFn) {
        if !is_for_tests(&function.attrs) {
            visit::visit_impl_item_fn(self, function);
        }
    }

    fn visit_item_mod(&mut self, declaration: &syn::ItemMod) {
        let outer = self.current.clone();
        let outer_file = self.module().file.clone();
        self.current = format!("{outer}::{}", declaration.ident);
        if declaration.content.is_some() {
            self.module().file = outer_file;
            visit::visit_item_mod(self, declaration);
        } else {
            let stem = self
                .current
                .replacen("crate", self.folder, 1)
                .replace("::", "/");
            self.visit_first_of(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]);
        }
        self.current = outer;
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let is_reexport = !matches!(item.vis, Visibility::Inherited);
        self.add_use(Vec::new(), &item.tree, is_reexport);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let names: Vec<&Ident> = path.segments.iter().map(|segment| &segment.ident).collect();
        self.add_path(&names, false);
        visit::visit_path(self, path);
    }

    fn visit_token_stream(&mut self, tokens: &TokenStream) {
        self.add_paths_in(tokens);
    }
}

fn segments(path: &[&Ident]) -> Vec<String> {
    path.iter().map(ToString::to_string).collect()
}

/// `use a::{self}` is `use a`.
fn push_unless_self<'a>(path: &mut Vec<&'a Ident>, name: &'a Ident) {
    if name != "self" {
        path.push(name);
    }
}

fn ends_with(tokens: &[TokenTree], punctuation: &str) -> bool {
    let start = tokens.len().saturating_sub(punctuation.len());
    let end: String = tokens[start..].iter().map(ToString::to_string).collect();
    end == punctuation
}

/// An item's attributes, and the name that it defines unless it is a module.
fn attributes_and_name(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Union(item) => (&item.attrs, Some(&item.ident)),
        Item::Impl(item) => (&item.attrs, None),
        Item::Mod(item) => (&item.attrs, None),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    for attribute in attributes {
        if let syn::Meta::List(list) = &attribute.meta
            && list.path.is_ident("cfg")
        {
            let condition = list.tokens.to_string().replace(' ', "");
            if condition == "test" || condition == "any(test,fuzzing)" {
                return true;
            }
        }
    }
    false
}
