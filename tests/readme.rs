//! The README's commands, as a newcomer would type them.

use crate::harness::{Night, TOOLS, binaries, repository, section, shows};
use crate::manual::{blocks, readme};
use crate::setup::{MEND, staffed, stand_in};

/// The README's block of shell that holds `words`.
fn block(words: &str) -> String {
    blocks(&readme(), "sh")
        .into_iter()
        .find(|block| block.contains(words))
        .unwrap()
}

/// What differs from one night to the next is all in words that have a digit.
fn steady(page: &str) -> Vec<&str> {
    let is_day = |word: &str| ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].contains(&word);
    let words = page.split(|c: char| c.is_whitespace() || "()".contains(c));
    words
        .filter(|word| {
            !word.is_empty() && !is_day(word) && !word.contains(|c: char| c.is_ascii_digit())
        })
        .collect()
}

fn demo(night: &Night, tools: &str) -> String {
    night.ok(&format!(
        r#"NIGHTKIT_BIN="{tools}" "$REPO/examples/demo.sh""#
    ))
}

#[test]
fn the_demo_tells_its_story_in_the_brief_that_is_shown() {
    let brief = demo(&Night::new(), &binaries().display().to_string());
    shows(section(&brief, "Decisions needed"), &["café"]);
    shows(section(&brief, "Decisions needed"), &["long titles"]);
    shows(section(&brief, "Done overnight"), &["Unverified"]);
    for line in readme().lines().filter_map(|line| line.strip_prefix('>')) {
        shows(
            &brief,
            &steady(line.trim_start_matches([' ', '-']))
                .into_iter()
                .map(|word| word.trim_end_matches(':'))
                .collect::<Vec<_>>(),
        );
    }
    let beginning = brief.split("## Checks").next().unwrap();
    assert_eq!(
        steady(&blocks(&readme(), "markdown").concat()),
        steady(beginning)
    );
}

#[test]
fn three_commands_lead_to_a_verified_night() {
    let mut night = staffed(
        Night::repo(&[("Makefile", "test:\n\tgrep mended app.txt\n")]),
        MEND,
    );
    stand_in(
        &night,
        "editor",
        "#!/bin/sh\necho '- [ ] Mend the app' > \"$1\"\n",
    );
    night.env.push(("EDITOR".into(), "editor".into()));
    night.ok(&block("nightkit init"));
    assert_eq!(night.reason(), "complete");
}

#[test]
fn the_loop_by_hand_runs() {
    let config =
        "limits.max_iters = 2\n[branch]\n[[check]]\nname = 'app'\nrun = 'grep mended app.txt'\n";
    let night = staffed(
        Night::repo(&[
            ("nightshift.toml", config),
            ("MISSION.md", "- [ ] Mend the app\n"),
        ]),
        MEND,
    );
    // It is a script of its own, since it goes on after a gate that fails.
    night.write("../loop.sh", block("while runaway-guard"));
    shows(&night.ok("bash ~/loop.sh"), &["# Morning brief"]);
    assert_eq!(night.reason(), "complete");
}

/// A copy of the work tree as a repository of its own, with what cargo needs of this environment.
fn checkout() -> Night {
    let mut night = Night::new();
    let home = std::env::home_dir().unwrap();
    night
        .env
        .extend(
            [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")].map(|(name, folder)| {
                (
                    name.into(),
                    std::env::var(name).unwrap_or_else(|_| home.join(folder).display().to_string()),
                )
            }),
        );
    let built = repository().join("target/packaging").display().to_string();
    night.env.extend([
        ("CARGO_TARGET_DIR".into(), built),
        ("CARGO_NET_OFFLINE".into(), "true".into()),
    ]);
    night.patience *= 15;
    night.ok(r#"git -C "$REPO" ls-files -z | tar -C "$REPO" --null -T - -c | tar -x"#);
    night.ok("git init -q; git add -A; git -c user.name=dev -c user.email=dev@example.com commit -qm all");
    night
}

fn all_ten_play_a_night(night: &Night) {
    let mut wanted = TOOLS.to_vec();
    wanted.sort();
    assert_eq!(
        night.ok("ls ~/installed/bin").lines().collect::<Vec<_>>(),
        wanted
    );
    night.ok("for tool in ~/installed/bin/*; do $tool --version || exit; done");
    shows(&demo(night, "$HOME/installed/bin"), &["# Morning brief"]);
}

#[test]
#[ignore = "builds everything again"]
fn each_way_of_installing_gives_all_ten_commands() {
    let (night, into) = (checkout(), "--debug --root ~/installed");
    let line = block("cargo install")
        .lines()
        .find(|line| line.starts_with("cargo install"))
        .unwrap()
        .to_owned();
    night.ok(&format!("{} {into}", line.split('#').next().unwrap()));
    all_ten_play_a_night(&night);

    night.ok("rm -r ~/installed; git clone -q . ~/origin");
    night.ok(&format!(
        r#"cd; CARGO_NET_OFFLINE=false cargo install --locked --git "file://$HOME/origin" {into}"#
    ));
    all_ten_play_a_night(&night);

    night.ok("rm -r ~/installed; cargo package --workspace --no-verify --target-dir ~/packed; mkdir ~/unpacked");
    night.ok(r#"cd ~/unpacked; for crate in ~/packed/package/*.crate; do tar xf "$crate"; done
        { echo '[patch.crates-io]'
          for crate in nightkit-[a-z]*; do echo "${crate%-*} = { path = '$PWD/$crate' }"; done; } > ~/siblings.toml"#);
    night.ok(&format!(
        "cd ~/unpacked; cargo install --config ~/siblings.toml --path nightkit-[0-9]* {into}"
    ));
    all_ten_play_a_night(&night);
}

#[test]
#[ignore = "packs every binary"]
fn the_release_archive_has_the_commands_their_pages_and_completions() {
    let mut night = Night::new();
    night.patience *= 5;
    night.ok(&format!(
        r#"archive=$(NIGHTKIT_BIN="{}" CARGO_TARGET_DIR=~/packed "$REPO/release/archive.sh")
        mkdir ~/installed; tar -C ~/installed --strip-components 1 -xzf "$archive""#,
        binaries().display()
    ));
    all_ten_play_a_night(&night);
    for tool in TOOLS {
        night.ok(&format!(
            "cd ~/installed/share; ls man/man1/{tool}.1 bash-completion/completions/{tool}.bash \
             fish/vendor_completions.d/{tool}.fish zsh/site-functions/_{tool}"
        ));
    }
}
