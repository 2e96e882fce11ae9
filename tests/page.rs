//! `morning-brief --format html`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::brief::past::{bad_night, crowded_night, good_night, hostile_night};
use crate::harness::{Night, shows};

/// Runs in the frame around the page. A headless window cannot be as narrow as a phone, and a frame
/// can.
const PROBE: &str = "<script>onload = () => {
    const page = frames[0].document, all = [...page.querySelectorAll('*')];
    document.body.textContent = 'SEEN' + encodeURIComponent(JSON.stringify({
        title: page.title,
        width: frames[0].innerWidth,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        tags: [...new Set(all.map(it => it.localName))],
        attributes: [...new Set(all.flatMap(it => it.getAttributeNames()))],
        text: page.body.textContent,
    })).replace(/%/g, '=') + 'SEEN';
}</script>";

/// What Chromium makes of `page` at 390 pixels. The page is left in Cargo's scratch folder, to be
/// looked at.
fn in_chromium(night: &Night, name: &str, page: &str) -> Value {
    fs::write(
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.html")),
        page,
    )
    .unwrap();
    let page = page.replace('&', "&amp;").replace('"', "&quot;");
    let frame = format!(
        "<!DOCTYPE html><meta charset=utf-8>{PROBE}<iframe width=390 srcdoc=\"{page}\"></iframe>"
    );
    fs::write(night.out.join("frame.html"), frame).unwrap();
    // Chromium does not start as root with its sandbox on.
    let dom = night.ok(r#"[ "$(id -u)" = 0 ] && as_root=--no-sandbox
        chromium $as_root --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
          --disable-component-update --disable-sync --user-data-dir="$OUT/profile" --dump-dom "file://$OUT/frame.html""#);
    let mut pieces = dom.rsplit("SEEN").nth(1).unwrap().split('=');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    pieces.for_each(|it| {
        bytes.extend(
            [u8::from_str_radix(&it[..2], 16).unwrap()]
                .into_iter()
                .chain(it[2..].bytes()),
        )
    });
    let seen: Value = serde_json::from_slice(&bytes).unwrap();
    assert_eq!(
        (&seen["width"], &seen["overflow"]),
        (&json!(390), &json!(0)),
        "{name}"
    );
    seen
}

#[test]
#[ignore = "needs chromium on PATH"]
fn in_a_browser_hostile_text_stays_text() {
    let mut night = Night::repo(&[]);
    let renamed = night.home.join("<img src=x onerror=x()>");
    fs::rename(&night.dir, &renamed).unwrap();
    night.dir = renamed;
    let fields = hostile_night(&night);
    let seen = in_chromium(
        &night,
        "hostile",
        &night.ok("morning-brief --format html --all"),
    );
    let names = |key: &str| {
        Vec::from_iter(
            seen[key]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| it.as_str().unwrap()),
        )
    };
    let ours = "html head meta title style body header div p h1 h2 main section ul li span bdi small code pre dl dt dd \
                figure b svg g rect line circle path text footer";
    assert!(
        names("tags")
            .iter()
            .all(|tag| ours.split(' ').any(|our| our == *tag)),
        "{}",
        seen["tags"]
    );
    assert!(
        !names("attributes")
            .iter()
            .any(|it| it.starts_with("on") || ["src", "href"].contains(it)),
        "{seen}"
    );
    shows(
        seen["title"].as_str().unwrap(),
        &["You are needed", "<img src=x onerror=x()>"],
    );
    let text = seen["text"].as_str().unwrap();
    shows(text, &["<script>document.title='run'</script>", "&lt;"]);
    fields
        .iter()
        .for_each(|field| shows(text, &[&format!("EVIL{field} ")]));
    assert!(!text.contains(['\u{1b}', '\u{202e}']));
}

#[test]
#[ignore = "needs chromium on PATH"]
fn in_a_browser_every_night_fits_a_phone() {
    let question = "The old invoices have no currency. May I assume EUR?";
    let good: &dyn Fn(&Night) = &|night| good_night(night, None);
    let nights = [
        ("good", good, "Nothing needs you."),
        (
            "asking",
            &|night| good_night(night, Some(question)),
            question,
        ),
        ("bad", &bad_night, "the gate stayed closed"),
        ("crowded", &crowded_night, "500 episodes"),
    ];
    for (name, play, words) in nights {
        let night = Night::repo(&[]);
        play(&night);
        shows(
            in_chromium(&night, name, &night.ok("morning-brief --format html"))["text"]
                .as_str()
                .unwrap(),
            &[words],
        );
    }
}

#[test]
fn the_page_has_the_verdict_then_decisions_then_the_timeline_then_the_work() {
    let night = Night::repo(&[]);
    bad_night(&night);
    let page = night.ok("morning-brief --format html");
    let order = [
        "<h1>You are needed",
        "<h2>Decisions needed",
        "<svg",
        "<h2>Tasks",
        "<h2>Checks",
        "<h2>Changes",
    ];
    assert!(
        order
            .map(|mark| page
                .find(mark)
                .unwrap_or_else(|| panic!("no {mark} in {page}")))
            .is_sorted()
    );
    shows(
        &page,
        &[
            "Episode 2: timeout, 1h",
            "Waited 15m for a back-off",
            "1 pass",
            "3 fail",
            "Checkpoints",
            "cap $40.00",
        ],
    );
}

#[test]
fn the_page_needs_no_network_and_no_script_whatever_is_in_it() {
    let night = Night::repo(&[]);
    hostile_night(&night);
    let page = night.ok("morning-brief --format html");
    for markup in [
        "<script", "<img", "<link", "href=", "url(", "@import", "http:", "https:",
    ] {
        assert!(!page.contains(markup), "{markup} in {page}");
    }
}

#[test]
fn a_log_of_one_moment_or_of_centuries_still_draws() {
    let night = Night::new();
    for log in [
        "",
        "2026-01-01T00:00:00Z\tdone\tx\n",
        "9999-12-31T23:59:59Z\tdone\tx\n0000-01-01T00:00:00Z\tdone\ty\n",
    ] {
        night.write("old.log", log);
        let page = night.ok("morning-brief old.log --format html");
        assert!(
            page.ends_with("</html>\n") && !page.contains("NaN"),
            "{page}"
        );
    }
}
