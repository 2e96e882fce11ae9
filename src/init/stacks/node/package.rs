//! A `package.json`, and the package manager that goes with it.

use nightkit_core::base::text;
use nightkit_core::{Error, Result};
use serde_json::Value;

use crate::init::folder::Folder;

pub struct Package<'a> {
    pub folder: Folder<'a>,
    pub json: Value,
    /// `npm`, `pnpm` or `yarn`.
    pub manager: &'static str,
}

impl<'a> Package<'a> {
    pub fn read(folder: &Folder<'a>) -> Result<Option<Self>> {
        if !folder.has("package.json") {
            return Ok(None);
        }
        let json = serde_json::from_str(&folder.read("package.json")?);
        let json = json.map_err(|error| {
            Error::input(&folder.join("package.json"), format!("{error}; mend it"))
        })?;
        let manager = manager(folder, &json);
        Ok(Some(Self {
            folder: *folder,
            json,
            manager,
        }))
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.json["scripts"][name].as_str()
    }

    pub fn script_names(&self) -> impl Iterator<Item = &str> {
        self.json["scripts"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str())
    }

    /// The range of versions that it asks for, if it depends on `name`.
    pub fn dependency(&self, name: &str) -> Option<&str> {
        self.json["devDependencies"][name]
            .as_str()
            .or(self.json["dependencies"][name].as_str())
    }

    pub fn major_version_of(&self, name: &str) -> Option<u32> {
        text::pattern(r"\d+")
            .find(self.dependency(name)?)?
            .as_str()
            .parse()
            .ok()
    }

    pub fn is_workspace(&self) -> bool {
        !self.json["workspaces"].is_null()
            || self.folder.has("pnpm-workspace.yaml")
            || self.folder.has("lerna.json")
    }

    /// Whether `word` stands in a tool's settings: under its `key` in `package.json`, or in one of
    /// its `files`.
    pub fn settings_mention(&self, key: &str, files: &[&str], word: &str) -> bool {
        let in_file = |name: &&str| self.folder.read(name).is_ok_and(|text| text.contains(word));
        self.json[key].to_string().contains(word) || files.iter().any(in_file)
    }
}

fn manager(folder: &Folder, json: &Value) -> &'static str {
    let declared = json["packageManager"].as_str().unwrap_or_default();
    for (name, lock_file) in [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock")] {
        if declared.starts_with(name) || folder.ancestors().iter().any(|place| place.has(lock_file))
        {
            return name;
        }
    }
    "npm"
}
