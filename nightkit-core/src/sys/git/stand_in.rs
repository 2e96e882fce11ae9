//! Secrets and bulk stay out of git's objects. A tree has a short stand-in for such a file, which
//! changes when the file does and names its copy in the vault.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::copies::{BULK, COPY_LIMIT};
use super::repo::Repo;
use crate::Result;
use crate::base::files;

const OPENING: &str = "nightkit keeps this file out of git. Its copy is ";

const SECRET_NAMES: [&str; 14] = [
    ".env",
    ".envrc",
    ".dev.vars",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    "credentials",
    "kubeconfig",
    "id_rsa",
    "id_ecdsa",
    "id_ed25519",
];
const SECRET_EXTENSIONS: [&str; 11] = [
    "env", "pem", "key", "p8", "p12", "pfx", "jks", "keystore", "kdbx", "tfvars", "tfstate",
];
/// A file of settings with one of these in its name.
const SECRET_WORDS: [&str; 4] = ["secret", "credential", "service-account", "service_account"];
const SETTINGS_EXTENSIONS: [&str; 7] = ["json", "yml", "yaml", "toml", "ini", "txt", "properties"];
const SAMPLE_WORDS: [&str; 4] = ["example", "sample", "template", "dist"];

/// Whether files of this name usually hold keys or passwords.
pub(super) fn is_named_like_a_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    if name.split('.').any(|part| SAMPLE_WORDS.contains(&part)) {
        return false;
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_secret_settings = SETTINGS_EXTENSIONS.contains(&extension)
        && SECRET_WORDS.iter().any(|word| name.contains(word));
    is_secret_settings
        || name.starts_with(".env.")
        || SECRET_NAMES.contains(&name.as_str())
        || SECRET_EXTENSIONS.contains(&extension)
}

/// The name of the copy, if `bytes` are a stand-in.
pub(super) fn copy_named_in(bytes: &[u8]) -> Option<&str> {
    let name = bytes.strip_prefix(OPENING.as_bytes())?.trim_ascii_end();
    let name = str::from_utf8(name).ok()?;
    let is_a_name = name.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_a_name.then_some(name)
}

/// A stand-in that git has stored.
pub(super) struct StandIn {
    pub blob: String,
    pub copy: String,
}

impl Repo {
    /// Stores the stand-in for the file at `path`.
    pub(super) fn store_stand_in(&self, path: &Path, file: &Metadata) -> Result<StandIn> {
        let content = if file.len() > COPY_LIMIT {
            // It would take too long to read.
            format!("{} {}.{}", file.len(), file.mtime(), file.mtime_nsec())
        } else {
            self.raw_ids(&[path])?.concat()
        };
        let copy = self.copy_names(&[content])?.concat();

        // It has as many lines as the file, so that it hides none from the charter.
        let mut lines = 1;
        if file.len() < BULK {
            let bytes = files::read(&self.top.join(path), COPY_LIMIT)?.unwrap_or_default();
            lines = memchr::memchr_iter(b'\n', &bytes).count().max(1);
        }
        let text = format!("{OPENING}{copy}{}", "\n".repeat(lines));
        Ok(StandIn {
            blob: self.store_blob(text.as_bytes())?,
            copy,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_by_name_and_their_samples_and_source_files_are_not() {
        let secrets = ".env web/.ENV.local prod.env tls/a.key id_rsa config/secrets.yml";
        for path in secrets.split(' ') {
            assert!(is_named_like_a_secret(path.as_ref()), "{path}");
        }
        let others = ".env.example secrets.sample.yml src/secrets.rs env id_rsa.pub monkey";
        for path in others.split(' ') {
            assert!(!is_named_like_a_secret(path.as_ref()), "{path}");
        }
    }

    #[test]
    fn a_stand_in_cannot_name_a_file_outside_the_copies() {
        let named = |name| copy_named_in(format!("{OPENING}{name}\n\n").as_bytes()).is_some();
        assert!(named("0a1b"));
        assert!(!named("../owner"));
    }
}
