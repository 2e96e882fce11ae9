"""A made-up history for when no repository is named. It is a crate, since cargo is wherever nightkit builds."""

from harness import Scratch

FILES = {
    ".gitignore": "/target\n/Cargo.lock\n",
    "Cargo.toml": '[package]\nname = "words"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
    "src/lib.rs": """\
pub fn greeting() -> &'static str {
    "hello"
}

pub fn is_long(word: &str) -> bool {
    word.len() > 5
}

pub fn is_blank(word: &str) -> bool {
    word.trim() == ""
}

#[cfg(test)]
mod tests {
    #[test]
    fn spaces_are_blank() {
        assert!(super::is_blank("  "));
    }

    #[test]
    fn there_is_a_greeting() {
        assert_ne!(super::greeting(), "");
    }
}
""",
    "tests/greeting.txt": "hello",
    "tests/words.rs": """\
#[test]
fn greets() {
    assert_eq!(words::greeting(), include_str!("greeting.txt"));
}

#[test]
fn knows_long_words() {
    assert!(words::is_long("elephant"));
}
""",
}
SHOUT = r"""
    printf '\npub fn shout(word: &str) -> String {\n    word.to_uppercase()\n}\n' >> src/lib.rs
    printf '\n#[test]\nfn shouts() {\n    assert_eq!(words::shout("a"), "A");\n}\n' >> tests/words.rs
"""
# Each change, and what must become of it.
CHANGES = [
    ("Add shout, with a test", SHOUT, "verified"),
    ("Release 0.2", "sed -i s/0.1.0/0.2.0/ Cargo.toml; echo 0.2 > CHANGES", "verified"),
    ("Greet with howdy", "sed -i s/hello/howdy/ src/lib.rs tests/greeting.txt", "review"),
    ("Raise the limit, by mistake", "sed -i 's/> 5/> 50/' src/lib.rs", "parked"),
    ("Set the limit to six", "sed -i 's/> 50/> 6/' src/lib.rs", "verified"),
    ("Drop shout", "sed -i '/fn shout/,$d' src/lib.rs; git checkout HEAD~5 tests/words.rs", "review"),
]


def make(scratch: Scratch) -> None:
    scratch.fill(FILES, git=True)
    for subject, script, _ in CHANGES:
        scratch.ok(f"{script}\ngit add -A; git commit -qm '{subject}'")
