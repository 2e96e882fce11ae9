//! Telling options from words, which may start with a dash and may be `show` or `help`.

use std::ffi::OsString;

use nightkit_core::log::Level;

const WITH_VALUE: [&str; 4] = ["--from", "--usd", "--tokens", "-C"];

/// Moves the options that follow the level to the front, and puts `--` before the level, so that clap reads all the
/// rest as words. A call that names no level is left as it is.
pub fn set_apart(args: Vec<OsString>) -> Vec<OsString> {
    let (mut options, mut words) = (Vec::new(), Vec::new());
    let mut rest = args.iter().cloned();
    options.extend(rest.next());
    while let Some(arg) = rest.next() {
        let text = arg.to_str().unwrap_or_default();
        let is_ours = |name: &str| WITH_VALUE.contains(&name) && (name != "-C" || words.len() <= 1);
        match text.split_once('=') {
            _ if text == "--" && words.len() <= 1 => words.extend(rest.by_ref()),
            _ if is_ours(text) && rest.len() > 0 => options.extend([Some(arg), rest.next()].into_iter().flatten()),
            Some((name, _)) if is_ours(name) => options.push(arg),
            _ if words.is_empty() && Level::of(text.as_bytes()).is_none() => return args,
            _ => words.push(arg),
        }
    }
    [options, vec!["--".into()], words].concat()
}
