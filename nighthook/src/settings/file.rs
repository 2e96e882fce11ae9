//! A settings file, changed in place so that its order, layout, comments and line ends stay the person's.

use std::fs;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use nightkit_core::files::{self, Durability};
use nightkit_core::{Doing, Error, Result};
use serde_json::Value;

use super::{Agent, our_program};

pub const SIZE_LIMIT: u64 = 1 << 20;
const MARK: &str = "\u{feff}";

pub struct Settings {
    path: PathBuf,
    /// The text as it was read, without its byte order mark.
    old: String,
    pub has_mark: bool,
    root: CstRootNode,
}

/// One of this tool's entries: `hooks.EVENT[place.0].hooks[place.1]`.
pub struct Handler {
    pub object: CstObject,
    pub program: PathBuf,
    pub place: (usize, usize),
    pub group: CstObject,
}

impl Settings {
    /// Reads a file as strictly as `agent` does. One that is missing or blank is empty.
    pub fn read(path: &Path, agent: Agent) -> Result<Self> {
        let text = String::from_utf8(files::read(path, SIZE_LIMIT)?.unwrap_or_default());
        let text = text.map_err(|_| unusable(path, "it is not UTF-8"))?;
        let old = text.strip_prefix(MARK).unwrap_or(&text);
        let options = ParseOptions {
            allow_comments: true,
            allow_loose_object_property_names: false,
            allow_trailing_commas: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_extended_string_escapes: false,
            allow_non_finite_numbers: false,
        };
        if agent != Agent::Gemini && !old.trim().is_empty() {
            // The parser below keeps comments whatever its options say.
            serde_json::from_str::<Value>(old).map_err(|error| unusable(path, error))?;
        }
        let root = CstRootNode::parse(old, &options).map_err(|error| unusable(path, error))?;
        if root.value().is_some() && root.object_value().is_none() {
            return Err(unusable(path, "it is not a JSON object"));
        }
        Ok(Self { path: path.into(), old: old.into(), has_mark: text.starts_with(MARK), root })
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    fn hooks(&self) -> Option<CstObject> {
        self.root.object_value()?.object_value("hooks")
    }

    /// This tool's handlers of `event`.
    pub fn handlers(&self, event: &str) -> Vec<Handler> {
        self.hooks().and_then(|hooks| hooks.array_value(event)).map(|groups| ours(&groups)).unwrap_or_default()
    }

    pub fn add(&self, event: &str, handler: CstInputValue) -> Result<()> {
        let hooks = self.root.object_value_or_set().object_value_or_create("hooks");
        let hooks = hooks.ok_or_else(|| unusable(&self.path, "`hooks` is not an object"))?;
        let groups = hooks.array_value_or_create(event);
        let groups = groups.ok_or_else(|| unusable(&self.path, format!("`hooks.{event}` is not an array")))?;
        groups.append(CstInputValue::Object(vec![("hooks".into(), CstInputValue::Array(vec![handler]))]));
        Ok(())
    }

    /// Removes this tool's handlers, and whatever held only them.
    pub fn remove_all(&self) {
        let Some(hooks) = self.hooks() else { return };
        for event in hooks.properties() {
            let Some(groups) = event.array_value().filter(|groups| !ours(groups).is_empty()) else { continue };
            ours(&groups).into_iter().for_each(Handler::remove);
            if groups.elements().is_empty() {
                event.remove();
            }
            if hooks.properties().is_empty() {
                self.root.object_value().and_then(|top| top.get("hooks")).into_iter().for_each(|key| key.remove());
            }
        }
    }

    /// Writes the file if it has changed, and says whether it has. One with nothing left in it is removed.
    pub fn save(&self) -> Result<bool> {
        let new = self.root.to_string();
        if new == self.old {
            return Ok(false);
        }
        if new.split_whitespace().collect::<String>() == "{}" && !self.path.is_symlink() {
            return fs::remove_file(&self.path).doing("remove", &self.path).map(|()| true);
        }
        self.path.parent().map_or(Ok(()), fs::create_dir_all).doing("create the folder of", &self.path)?;
        let mark = if self.has_mark { MARK } else { "" };
        files::replace(&self.path, format!("{mark}{new}"), Durability::Synced).map(|()| true)
    }
}

impl Handler {
    pub fn remove(self) {
        self.object.remove();
        if self.group.array_value("hooks").is_some_and(|rest| rest.elements().is_empty()) {
            self.group.remove();
        }
    }
}

/// Sets the keys of `fields` in `object`.
pub fn merge(object: &CstObject, fields: CstInputValue) {
    let CstInputValue::Object(fields) = fields else { return };
    for (key, value) in fields {
        match object.get(&key) {
            Some(field) => field.set_value(value),
            None => drop(object.append(&key, value)),
        }
    }
}

fn ours(groups: &CstArray) -> Vec<Handler> {
    let objects =
        |array: &CstArray| array.elements().into_iter().enumerate().filter_map(|(at, it)| Some((at, it.as_object()?)));
    let mut found = Vec::new();
    for (outer, group) in objects(groups) {
        for (inner, object) in group.array_value("hooks").iter().flat_map(objects) {
            let Some(program) = our_program(&object) else { continue };
            found.push(Handler { object, program, place: (outer, inner), group: group.clone() });
        }
    }
    found
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::input(path, format!("{why}. It is left as it is; mend it, then try again"))
}
