//! The README, the manual and `--help` say what the tools do.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use crate::harness::{Night, Ran, TOOLS, repository, shows};
use crate::setup::staffed;

/// Every page, with its text.
fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(repository().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let all = ["README.md", "ARCHITECTURE.md"]
        .map(|name| repository().join(name))
        .into_iter()
        .chain(docs);
    let markdown = all.filter(|path| path.extension().is_some_and(|it| it == "md"));
    markdown
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The fenced blocks of a page that are marked as `language`.
pub fn blocks(text: &str, language: &str) -> Vec<String> {
    let (mut events, mut found) = (Parser::new(text), Vec::new());
    while let Some(event) = events.next() {
        if matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(mark))) if *mark == *language)
        {
            let lines = events.by_ref().map_while(|it| {
                if let Event::Text(line) = it {
                    Some(line)
                } else {
                    None
                }
            });
            found.push(lines.map(|line| line.to_string()).collect());
        }
    }
    found
}

pub fn readme() -> String {
    fs::read_to_string(repository().join("README.md")).unwrap()
}

/// Runs a page's shell. Each command must exit 0, or with the code in its `# exits N`.
fn run_shown(shell: &str) -> Ran {
    let mut script = String::new();
    for line in shell.lines() {
        assert!(!line.contains("||"), "`{line}` would pass with any code");
        script += &match line.split_once("# exits ") {
            Some((command, code)) => format!("code=0; {command} || code=$?; test $code = {code}\n"),
            None => format!("{line}\n"),
        };
    }
    let night = staffed(Night::repo(&[]), "");
    night.write("../page.sh", script);
    night.sh("bash -ex -o pipefail ~/page.sh")
}

#[test]
fn the_commands_of_each_page_of_the_manual_run_in_order() {
    for (path, text) in pages() {
        // The guide needs a project and an agent, and has a test of its own.
        if path.starts_with(repository().join("docs")) && !path.ends_with("guide.md") {
            let ran = run_shown(&blocks(&text, "sh").concat());
            assert!(ran.code == 0, "{}: {}", path.display(), ran.err);
        }
    }
}

#[test]
fn a_shown_command_must_give_the_shown_code() {
    assert_eq!(run_shown("verify-gate false # exits 1\ntrue").code, 0);
    for wrong in [
        "verify-gate true # exits 1\ntrue",
        "verify-gate false # exits 2\ntrue",
        "verify-gate false | cat\ntrue",
    ] {
        assert_ne!(run_shown(wrong).code, 0, "{wrong}");
    }
}

#[test]
fn each_config_that_is_shown_is_accepted() {
    let configs: Vec<String> = pages()
        .iter()
        .flat_map(|(_, text)| blocks(text, "toml"))
        .collect();
    assert!(!configs.is_empty());
    for config in configs {
        let night = Night::repo(&[("nightshift.toml", &config)]);
        night.write(
            "../checks/my-project.toml",
            "[[check]]\nname = 'hidden'\nrun = 'true'\n",
        );
        night.ok("runaway-guard start");
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    for (path, text) in pages() {
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let (file, heading) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let is_there = target.exists() && (heading.is_empty() || has_heading(&target, heading));
            assert!(
                is_there || file.contains("://"),
                "{} links to {dest_url}",
                path.display()
            );
        }
    }
}

/// An anchor has hyphens for spaces, and no punctuation but `-` and `_`.
fn anchor_of(heading: &str) -> String {
    let title = heading.trim_start_matches(['#', ' ']);
    let mut anchor = title.to_lowercase().replace(' ', "-");
    anchor.retain(|c| c.is_alphanumeric() || c == '-' || c == '_');
    anchor
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    fs::read_to_string(page)
        .unwrap()
        .lines()
        .filter(|line| line.starts_with('#'))
        .any(|heading| anchor_of(heading) == anchor)
}

#[test]
fn each_help_has_an_example_and_each_flag_is_on_its_tools_page() {
    let night = Night::new();
    for tool in TOOLS {
        let page = fs::read_to_string(repository().join(format!("docs/{tool}.md"))).unwrap();
        let help = night.ok(&format!("{tool} --help"));
        let listed = help
            .lines()
            .skip_while(|line| *line != "Commands:")
            .skip(1)
            .take_while(|line| !line.is_empty());
        let commands = listed
            .filter_map(|line| line.split_whitespace().next())
            .filter(|command| *command != "help");
        for help in commands
            .map(|command| night.ok(&format!("{tool} {command} --help")))
            .chain([help.clone()])
        {
            shows(&help, &["Example"]);
            let flags = help
                .split([' ', '\n'])
                .filter(|word| word.starts_with("--"));
            let flags = flags.map(|flag| flag.trim_end_matches(|c: char| !c.is_alphabetic()));
            let own = flags.filter(|flag| {
                help.contains(&format!("   {flag} ")) || help.contains(&format!(", {flag} "))
            });
            for flag in own.filter(|flag| !["--help", "--version"].contains(flag)) {
                assert!(page.contains(flag), "docs/{tool}.md lacks {flag}");
            }
        }
    }
}
