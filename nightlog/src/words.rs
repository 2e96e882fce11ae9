//! Telling options from words, which may start with a dash and may be `show` or `help`.

use std::ffi::OsString;

use nightkit_core::model::log::Level;

/// Moves the options that follow the level to the front, and puts `--` before the level, so that
/// clap reads all the rest as words. A call that names no level is left as it is.
pub fn put_options_first(args: Vec<OsString>) -> Vec<OsString> {
    let mut rest = args.iter().cloned();
    // The program's name, and then the options.
    let mut front: Vec<OsString> = rest.next().into_iter().collect();
    // The level, and then the message.
    let mut words = Vec::new();
    while let Some(arg) = rest.next() {
        let text = arg.to_str().unwrap_or_default();
        let in_message = words.len() > 1;
        let is_option = |name: &str| match name {
            "--from" | "--usd" | "--tokens" => true,
            "-C" => !in_message,
            _ => false,
        };
        if text == "--" && !in_message {
            words.extend(rest.by_ref());
        } else if is_option(text)
            && let Some(value) = rest.next()
        {
            front.push(arg);
            front.push(value);
        } else if text
            .split_once('=')
            .is_some_and(|(name, _)| is_option(name))
        {
            front.push(arg);
        } else if words.is_empty() && Level::of(text.as_bytes()).is_none() {
            return args;
        } else {
            words.push(arg);
        }
    }
    front.push("--".into());
    front.extend(words);
    front
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reordered(line: &str) -> OsString {
        put_options_first(line.split(' ').map(OsString::from).collect()).join(" ".as_ref())
    }

    #[test]
    fn options_are_found_among_the_words() {
        assert_eq!(
            reordered("nightlog cost a --usd 1 -b --tokens=2"),
            "nightlog --usd 1 --tokens=2 -- cost a -b"
        );
    }

    #[test]
    fn what_only_looks_like_an_option_stays_in_the_message() {
        assert_eq!(
            reordered("nightlog note ran git -C x -- y --from"),
            "nightlog -- note ran git -C x -- y --from"
        );
        assert_eq!(
            reordered("nightlog note -- --from x"),
            "nightlog -- note --from x"
        );
    }

    #[test]
    fn a_subcommand_is_left_to_clap() {
        assert_eq!(
            reordered("nightlog show --from x"),
            "nightlog show --from x"
        );
    }
}
