//! Telling another program's options from its operands, knowing only which options take a value.
//!
//! Options are named without their dashes, and a list of them is one string, such as `"o output"`.

/// A command's arguments.
#[derive(Default)]
pub struct Arguments<'a> {
    options: Vec<GivenOption<'a>>,
    pub operands: Vec<&'a str>,
}

struct GivenOption<'a> {
    name: &'a str,
    value: Option<&'a str>,
}

impl<'a> Arguments<'a> {
    /// For a program that takes options anywhere. Those in `valued` take a value.
    pub fn parse(words: &'a [String], valued: &str) -> Self {
        let mut args = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if word == "--" {
                args.operands.extend(words.map(String::as_str));
                break;
            }
            if is_option(word) {
                args.add_option(word, valued, &mut words);
            } else {
                args.operands.push(word);
            }
        }
        args
    }

    /// For a program whose options end at its first operand: those options, and the words after
    /// them.
    pub fn parse_leading(words: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut args = Self::default();
        let mut words = words.iter();
        while let [word, ..] = words.as_slice()
            && is_option(word)
        {
            words.next();
            if word == "--" {
                break;
            }
            args.add_option(word, valued, &mut words);
        }
        (args, words.as_slice())
    }

    /// Adds the options in `word`, and takes a value from `following` if the last one needs it.
    fn add_option(
        &mut self,
        word: &'a str,
        valued: &str,
        following: &mut std::slice::Iter<'a, String>,
    ) {
        if let Some(long) = word.strip_prefix("--") {
            match long.split_once('=') {
                Some((name, value)) => self.push(name, Some(value)),
                None if is_among(valued, long) => {
                    self.push(long, following.next().map(String::as_str))
                }
                None => self.push(long, None),
            }
            return;
        }
        for (offset, letter) in word.char_indices().skip(1) {
            let (name, attached) = word[offset..].split_at(letter.len_utf8());
            if !is_among(valued, name) {
                self.push(name, None);
                continue;
            }
            if attached.is_empty() {
                self.push(name, following.next().map(String::as_str));
            } else {
                self.push(name, Some(attached));
            }
            return;
        }
    }

    fn push(&mut self, name: &'a str, value: Option<&'a str>) {
        self.options.push(GivenOption { name, value });
    }

    /// Whether any of `names` is given.
    pub fn has(&self, names: &str) -> bool {
        self.options
            .iter()
            .any(|option| is_among(names, option.name))
    }

    /// The values given to any of `names`.
    pub fn values(&self, names: &str) -> Vec<&'a str> {
        let given = self
            .options
            .iter()
            .filter(|option| is_among(names, option.name));
        given.filter_map(|option| option.value).collect()
    }
}

fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

/// A program's name without its folder.
pub fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Whether `program` is a shell of the Bourne family.
pub fn is_shell(program: &str) -> bool {
    matches!(program, "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash")
}

/// The arguments of `git`, split at the end of its own options.
pub struct GitCommand<'a> {
    /// The folders that `-C` moves it to, one after another.
    pub folders: Vec<&'a str>,
    /// The subcommand and its arguments.
    pub words: &'a [String],
}

impl<'a> GitCommand<'a> {
    pub fn parse(args: &'a [String]) -> Self {
        let valued = "C c git-dir work-tree namespace config-env attr-source";
        let (options, words) = Arguments::parse_leading(args, valued);
        Self {
            folders: options.values("C"),
            words,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(String::from).collect()
    }

    #[test]
    fn a_value_is_found_in_each_spelling_and_is_no_operand() {
        let words = words("a -vo 1 -o2 --output 3 --output=4 - -- -o");
        let args = Arguments::parse(&words, "o output");
        assert_eq!(args.values("o output"), ["1", "2", "3", "4"]);
        assert_eq!(args.operands, ["a", "-", "-o"]);
        assert!(args.has("v"));
    }

    #[test]
    fn leading_options_end_at_an_operand_or_two_dashes() {
        let words = words("-n 5 make -j2");
        assert_eq!(Arguments::parse_leading(&words, "n").1, ["make", "-j2"]);
        let words = self::words("-a -- -b");
        assert_eq!(Arguments::parse_leading(&words, "").1, ["-b"]);
    }
}
