//! Telling another program's options from its operands, knowing only which options take a value.

/// A command's arguments. Options are named without their dashes, and lists of them are split at spaces.
#[derive(Default)]
pub struct Args<'a> {
    options: Vec<(&'a str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Args<'a> {
    /// For a program that takes options anywhere. Those in `valued` take a value.
    pub fn of(mut words: &'a [String], valued: &str) -> Self {
        let mut args = Self::default();
        loop {
            let (rest, ended) = args.take_options(words, valued);
            let (operands, later) = rest.split_at(if ended { rest.len() } else { rest.len().min(1) });
            args.operands.extend(operands.iter().map(String::as_str));
            if later.is_empty() {
                return args;
            }
            words = later;
        }
    }

    /// For a program whose options end at its first operand: those options, and the words after them.
    pub fn leading(words: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut args = Self::default();
        let (rest, _) = args.take_options(words, valued);
        (args, rest)
    }

    /// Gives the words after the options, and whether `--` ended those.
    fn take_options(&mut self, words: &'a [String], valued: &str) -> (&'a [String], bool) {
        let mut words = words.iter();
        while let Some(word) = words.as_slice().first().filter(|word| word.len() > 1 && word.starts_with('-')) {
            words.next();
            let mut next = || words.next().map(String::as_str);
            match word.strip_prefix("--").map(|long| (long, long.split_once('='))) {
                Some(("", _)) => return (words.as_slice(), true),
                Some((_, Some((name, value)))) => self.options.push((name, Some(value))),
                Some((name, None)) => self.options.push((name, among(valued, name).then(next).flatten())),
                None => {
                    for (at, letter) in word.char_indices().skip(1) {
                        let (name, attached) = word[at..].split_at(letter.len_utf8());
                        if among(valued, name) {
                            self.options.push((name, if attached.is_empty() { next() } else { Some(attached) }));
                            break;
                        }
                        self.options.push((name, None));
                    }
                }
            }
        }
        (words.as_slice(), false)
    }

    /// Whether any of `names` is given.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| among(names, name))
    }

    /// The values given to any of `names`.
    pub fn values(&self, names: &'a str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| among(names, name)).filter_map(|(_, value)| *value)
    }
}

fn among(names: &str, name: &str) -> bool {
    names.split(' ').any(|it| it == name)
}
