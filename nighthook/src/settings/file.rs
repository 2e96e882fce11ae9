//! A settings file, changed in place so that its order, layout, comments and line ends stay the
//! person's.
//!
//! Every agent's has this shape: `{"hooks": {EVENT: [{"hooks": [HANDLER, …]}, …]}}`. The objects
//! in an event's list are its groups.

use std::fs;
use std::path::{Path, PathBuf};

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstObject, CstRootNode};
use nightkit_core::base::files::{self, Durability};
use nightkit_core::sys::agents::{HOOK_NAME, Hooks, InstalledHandler, NeededSetting};
use nightkit_core::{Context, Error, Result};
use serde_json::Value;

use crate::shell;

const SIZE_LIMIT: u64 = 1 << 20;
const BYTE_ORDER_MARK: &str = "\u{feff}";

const JSON_WITH_COMMENTS: ParseOptions = ParseOptions {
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

pub struct SettingsFile {
    path: PathBuf,
    /// The text as it was read, without its byte order mark.
    original: String,
    pub has_byte_order_mark: bool,
    root: CstRootNode,
}

/// One of this tool's entries in a settings file.
pub struct Handler {
    event: String,
    pub program: PathBuf,
    object: CstObject,
    /// Its position in its group.
    index: usize,
    group: CstObject,
    /// The group's position in the event's list.
    group_index: usize,
}

/// The keys and values to write in a handler.
pub type HandlerFields = Vec<(String, CstInputValue)>;

impl SettingsFile {
    /// Reads a file as strictly as the agent does. One that is missing or blank is empty.
    pub fn read(path: &Path, hooks: &dyn Hooks) -> Result<Self> {
        let bytes = files::read(path, SIZE_LIMIT)?.unwrap_or_default();
        let text = String::from_utf8(bytes).map_err(|_| unusable(path, "it is not UTF-8"))?;
        let original = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text);
        if !hooks.allows_comments() && !original.trim().is_empty() {
            // The parser below keeps comments whatever its options say.
            serde_json::from_str::<Value>(original).map_err(|error| unusable(path, error))?;
        }
        let root = CstRootNode::parse(original, &JSON_WITH_COMMENTS)
            .map_err(|error| unusable(path, error))?;
        if root.value().is_some() && root.object_value().is_none() {
            return Err(unusable(path, "it is not a JSON object"));
        }
        Ok(Self {
            path: path.to_owned(),
            original: original.to_owned(),
            has_byte_order_mark: text.starts_with(BYTE_ORDER_MARK),
            root,
        })
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    fn hooks(&self) -> Option<CstObject> {
        self.root.object_value()?.object_value("hooks")
    }

    /// This tool's handlers of `event`.
    pub fn handlers(&self, event: &str) -> Vec<Handler> {
        match self.hooks().and_then(|hooks| hooks.array_value(event)) {
            Some(groups) => our_handlers(event, &groups),
            None => Vec::new(),
        }
    }

    /// Adds a handler of `event`, in a group of its own.
    pub fn add_handler(&self, event: &str, fields: HandlerFields) -> Result<()> {
        let Some(hooks) = self
            .root
            .object_value_or_set()
            .object_value_or_create("hooks")
        else {
            return Err(unusable(&self.path, "`hooks` is not an object"));
        };
        let Some(groups) = hooks.array_value_or_create(event) else {
            return Err(unusable(
                &self.path,
                format!("`hooks.{event}` is not an array"),
            ));
        };
        let handlers = CstInputValue::Array(vec![CstInputValue::Object(fields)]);
        groups.append(CstInputValue::Object(vec![("hooks".into(), handlers)]));
        Ok(())
    }

    pub fn set_if_missing(&self, setting: &NeededSetting) -> Result<()> {
        let mut table = self.root.object_value_or_set();
        for key in setting.tables {
            table = table
                .object_value_or_create(key)
                .ok_or_else(|| unusable(&self.path, format!("`{key}` is not an object")))?;
        }
        if table.get(setting.key).is_none() {
            table.append(setting.key, setting.value.into());
        }
        Ok(())
    }

    /// Removes the setting, and whatever held only it, unless the person has given it another value.
    pub fn remove_if_as_needed(&self, setting: &NeededSetting) {
        if let Some(top) = self.root.object_value() {
            remove_setting(&top, setting.tables, setting);
        }
    }

    /// Removes this tool's handlers, and whatever held only them. It says whether there were any.
    pub fn remove_handlers(&self) -> bool {
        let Some(hooks) = self.hooks() else {
            return false;
        };
        let mut removed_any = false;
        for event in hooks.properties() {
            let Some(groups) = event.array_value() else {
                continue;
            };
            let event_name = event.name().and_then(|name| name.decoded_value().ok());
            let handlers = our_handlers(&event_name.unwrap_or_default(), &groups);
            if handlers.is_empty() {
                continue;
            }
            removed_any = true;
            for handler in handlers {
                handler.remove();
            }
            if groups.elements().is_empty() {
                event.remove();
            }
        }
        if removed_any
            && hooks.properties().is_empty()
            && let Some(key) = self.root.object_value().and_then(|top| top.get("hooks"))
        {
            key.remove();
        }
        removed_any
    }

    /// Writes the file if it has changed, and says whether it has. A file with nothing left in it
    /// is removed.
    pub fn save(&self) -> Result<bool> {
        let mut text = self.root.to_string();
        if text == self.original {
            return Ok(false);
        }
        let is_empty = text.split_whitespace().collect::<String>() == "{}";
        if is_empty && !self.path.is_symlink() {
            fs::remove_file(&self.path).context("remove", &self.path)?;
            return Ok(true);
        }
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder).context("create the folder of", &self.path)?;
        }
        if self.has_byte_order_mark {
            text.insert_str(0, BYTE_ORDER_MARK);
        }
        files::replace(&self.path, text, Durability::Synced)?;
        Ok(true)
    }
}

impl Handler {
    /// What it holds and where it stands, as plain data.
    pub fn describe(&self) -> InstalledHandler {
        InstalledHandler {
            event: self.event.clone(),
            fields: self.object.to_serde_value().unwrap_or_default(),
            index: self.index,
            group: self.group.to_serde_value().unwrap_or_default(),
            group_index: self.group_index,
        }
    }

    /// Sets these fields, and leaves any others.
    pub fn set(&self, fields: HandlerFields) {
        for (key, value) in fields {
            if let Some(field) = self.object.get(&key) {
                field.set_value(value);
            } else {
                self.object.append(&key, value);
            }
        }
    }

    /// Removes it, and its group if that held nothing else.
    pub fn remove(self) {
        self.object.remove();
        if let Some(others) = self.group.array_value("hooks")
            && others.elements().is_empty()
        {
            self.group.remove();
        }
    }
}

/// `tables` lead from `table` to the setting. It says whether it was removed.
fn remove_setting(table: &CstObject, tables: &[&str], setting: &NeededSetting) -> bool {
    let (key, is_to_go) = match tables.split_first() {
        None => {
            let fields = table.to_serde_value().unwrap_or_default();
            (setting.key, fields[setting.key] == setting.value)
        }
        Some((key, rest)) => {
            let is_emptied = table.object_value(key).is_some_and(|inner| {
                remove_setting(&inner, rest, setting) && inner.properties().is_empty()
            });
            (*key, is_emptied)
        }
    };
    if is_to_go && let Some(property) = table.get(key) {
        property.remove();
    }
    is_to_go
}

fn our_handlers(event: &str, groups: &CstArray) -> Vec<Handler> {
    let mut found = Vec::new();
    for (group_index, group) in groups.elements().into_iter().enumerate() {
        let Some(group) = group.as_object() else {
            continue;
        };
        let Some(handlers) = group.array_value("hooks") else {
            continue;
        };
        for (index, handler) in handlers.elements().into_iter().enumerate() {
            if let Some(object) = handler.as_object()
                && let Some(program) = program_of(&object)
                && program.ends_with(HOOK_NAME)
            {
                found.push(Handler {
                    event: event.to_owned(),
                    program,
                    object,
                    index,
                    group: group.clone(),
                    group_index,
                });
            }
        }
    }
    found
}

/// The program that a handler runs.
fn program_of(handler: &CstObject) -> Option<PathBuf> {
    let handler = handler.to_serde_value()?;
    shell::first_word(handler["command"].as_str()?).map(PathBuf::from)
}

fn unusable(path: &Path, why: impl std::fmt::Display) -> Error {
    Error::input(
        path,
        format!("{why}. It is left as it is; mend it, then try again"),
    )
}
