//! `deadman`'s channels, against servers on loopback and stand-ins for the system's programs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::deadman::STALE;
use crate::harness::{Night, shows};

const HOSTILE: &str = "say \"hi\" <!channel> @everyone ``` $(touch ran) a\\nb\r\nBcc: thief@example.com\n.\n\x1b[2Jend";

struct Request {
    path: String,
    head: String,
    body: String,
}

impl Request {
    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// An HTTP server that gives `answers` in turn, each a status with any more headers and then `|`
/// and a body if it has one, and then 200.
fn server(answers: &'static [&str]) -> (String, Receiver<Request>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, got)) = (
        format!("http://{}", listener.local_addr().unwrap()),
        mpsc::channel(),
    );
    thread::spawn(move || {
        for (number, stream) in listener.incoming().take(20).enumerate() {
            let mut stream = BufReader::new(stream.unwrap());
            let head = lines_until(&mut stream, "");
            let length = head
                .lines()
                .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let mut body = String::new();
            stream
                .by_ref()
                .take(length.unwrap_or(0))
                .read_to_string(&mut body)
                .unwrap();
            sender
                .send(Request {
                    path: head.split(' ').nth(1).unwrap().into(),
                    head,
                    body,
                })
                .unwrap();
            let answer = answers.get(number).unwrap_or(&"200 OK");
            let (answer, body) = answer.split_once('|').unwrap_or((answer, ""));
            let whole = format!(
                "HTTP/1.1 {answer}\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
            stream.get_mut().write_all(whole.as_bytes()).unwrap();
        }
    });
    (url, got)
}

fn lines_until(stream: &mut BufReader<TcpStream>, last: &str) -> String {
    stream
        .lines()
        .map(Result::unwrap)
        .take_while(|line| line != last)
        .map(|line| line + "\n")
        .collect()
}

/// An SMTP server without TLS that takes one connection, and gives all that it was told.
fn mail_server() -> (String, thread::JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let serve = move || {
        let (mut stream, mut heard) = (BufReader::new(listener.accept().unwrap().0), String::new());
        let mut answer = "220 ready\r\n";
        while stream.get_mut().write_all(answer.as_bytes()).is_ok() {
            if answer.starts_with("354") {
                heard += &lines_until(&mut stream, ".");
            } else if stream.read_line(&mut heard).unwrap_or(0) == 0 {
                break;
            }
            answer = if heard.ends_with("DATA\r\n") {
                "354 go on\r\n"
            } else {
                "250 ok\r\n"
            };
        }
        heard
    };
    (address, thread::spawn(serve))
}

fn channel(kind: &str, url: &str) -> String {
    format!("[[notify]]\nkind = '{kind}'\nurl = '{url}'\n")
}

fn configured(config: &str) -> Night {
    let night = Night::new();
    night.write("nightshift.toml", config);
    night.write("message", HOSTILE);
    night
}

/// What one kind of service gets for `message`.
fn sent(kind: &str, message: &str) -> Request {
    let (url, got) = server(&[]);
    let night = configured(&channel(kind, &format!("{url}/hook")));
    night.write("message", message);
    night.ok("deadman page - < message");
    assert!(!night.has("ran"));
    got.try_recv().unwrap()
}

/// Puts a program first on the `PATH` that keeps its arguments and its stdin.
fn stand_in(night: &mut Night, name: &str) {
    night.write(
        &format!("bin/{name}"),
        "#!/bin/sh\nprintf '%s\\n' \"$@\" > \"$OUT/args\"; cat > \"$OUT/stdin\"\n",
    );
    night.ok("chmod +x bin/*");
    let path = night
        .env
        .iter_mut()
        .find(|(name, _)| name == "PATH")
        .unwrap();
    path.1 = format!("{}/bin:{}", night.dir.display(), path.1);
}

#[test]
fn a_webhook_gets_json_with_the_text_as_text() {
    let page = sent("webhook", HOSTILE).json();
    assert_eq!(
        (&page["event"], &page["project"]),
        (&json!("message"), &json!("my project"))
    );
    shows(
        page["text"].as_str().unwrap(),
        &[
            page["host"].as_str().unwrap(),
            "say \"hi\"",
            "\\u{1b}[2Jend",
        ],
    );
}

#[test]
fn slack_and_discord_get_no_mentions_or_markup() {
    let slack = sent("slack", HOSTILE).json();
    shows(slack["text"].as_str().unwrap(), &["&lt;!channel&gt;"]);
    assert_eq!(slack["mrkdwn"], false);
    let discord = sent("discord", HOSTILE);
    assert_eq!(discord.path, "/hook?wait=true");
    assert_eq!(discord.json()["allowed_mentions"], json!({"parse": []}));
    assert_eq!(
        discord.json()["content"]
            .as_str()
            .unwrap()
            .matches("```")
            .count(),
        2
    );
}

#[test]
fn a_long_page_is_cut_to_each_services_limit() {
    let long = "é<".repeat(100_000);
    let field = |kind, key: &str| sent(kind, &long).json()[key].as_str().unwrap().to_owned();
    let texts = [
        field("slack", "text"),
        field("discord", "content"),
        sent("ntfy", &long).body,
    ];
    for (text, limit) in texts.iter().zip([4000, 2000, 4095]) {
        assert!(
            (limit - 100..=limit).contains(&text.len()) && text.contains('…'),
            "{}",
            text.len()
        );
    }
}

#[test]
fn ntfy_gets_the_text_in_the_body_and_a_login_from_the_url() {
    let (url, got) = server(&[]);
    configured(&channel("ntfy", &url.replace("//", "//me:p%40ss@"))).exits(1, "deadman");
    let page = got.try_recv().unwrap();
    shows(
        &page.head,
        &["priority: high", "authorization: Basic bWU6cEBzcw=="],
    );
    shows(&page.body, &["ALARM: my project on", "is missing"]);
}

#[test]
fn only_the_channel_that_failed_is_tried_again() {
    let ((well, got_well), (ill, got_ill)) = (server(&[]), server(&["500 No", "200 OK", "500 No"]));
    let night = configured(&(channel("webhook", &ill) + &channel("webhook", &well)));
    shows(
        &night.exits(1, "deadman").err,
        &["could not page channel 1 (webhook): HTTP 500"],
    );
    night.ok("exits 1 deadman; exits 1 deadman; nightlog note back; deadman; deadman; deadman");
    let events = |got: Receiver<Request>| {
        got.try_iter()
            .map(|page| page.json()["event"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(events(got_well), ["alarm", "recovery"]);
    assert_eq!(events(got_ill), ["alarm", "alarm", "recovery", "recovery"]);
}

#[test]
fn a_short_pause_is_waited_out_and_a_long_one_or_a_redirect_is_a_failure() {
    let cases: [(&[&str], i32, usize); 4] = [
        (&["429 Slow\r\nretry-after: 0.1"], 0, 2),
        (&["429 Slow\r\nretry-after: 0"; 9], 1, 3),
        (&["429 Slow\r\nretry-after: 600"], 1, 1),
        (&["302 Found\r\nlocation: /login"], 1, 1),
    ];
    for (answers, code, requests) in cases {
        let (url, got) = server(answers);
        configured(&channel("slack", &url)).exits(code, "deadman page hello");
        assert_eq!(got.try_iter().count(), requests, "{answers:?}");
    }
}

#[test]
fn channels_that_hang_hold_up_no_other_and_are_given_up() {
    let deaf = TcpListener::bind("127.0.0.1:0").unwrap();
    let (deaf, (url, got)) = (deaf.local_addr().unwrap(), server(&[]));
    let hung = channel("ntfy", &format!("http://{deaf}"))
        + &channel("email", &format!("smtp://{deaf}"))
        + "to = 'me'\n";
    let night = configured(&(hung + &channel("webhook", &url)));
    let look = night.exits(
        1,
        r#"deadman --exec 'sleep 500 & echo $! > "$OUT/hung"; wait'"#,
    );
    shows(
        &look.err,
        &["channel 1 (ntfy)", "channel 2 (email)", "--exec"],
    );
    assert_eq!(got.try_iter().count(), 1);
    assert!(!night.alive("hung"));
}

#[test]
fn a_job_that_exec_restarts_lives_on_and_holds_no_pipe_or_lock() {
    let night = Night::new();
    let look = r#"deadman --progress date --exec 'sleep 500 & echo $! > "$OUT/job"; cat > "$OUT/page"' 2>&1 | cat"#;
    night.exits(1, look);
    night.ok("nightlog note back");
    assert!(night.alive("job"));
    let job = night.pid("job");
    night.ok(look);
    night.signal("job", Signal::SIGKILL);
    nix::sys::signal::kill(job, Signal::SIGKILL).unwrap();
    shows(&night.mark("page"), &["Recovered"]);
}

#[test]
fn the_ping_reports_every_look_and_its_failure_changes_no_verdict() {
    let (url, got) = server(&["200 OK|OK (not found)"]);
    let (night, look) = (
        Night::new(),
        format!("deadman --ping '{url}/check/?create=1'"),
    );
    shows(
        &night.exits(0, &format!("nightlog note x; {look}")).err,
        &["could not ping", "no such check"],
    );
    night.exits(1, &format!("{STALE}; exits 1 {look}; {look}"));
    let paths: Vec<String> = got.try_iter().map(|ping| ping.path).collect();
    assert_eq!(
        paths,
        [
            "/check/?create=1",
            "/check/fail?create=1",
            "/check/fail?create=1"
        ]
    );
}

#[test]
fn email_goes_to_its_recipients_and_no_others() {
    let (address, heard) = mail_server();
    let config =
        channel("email", &format!("smtp://{address}")) + "to = 'a@example.com, b@example.com'\n";
    configured(&config).ok("deadman page - < message");
    let heard = heard.join().unwrap();
    assert_eq!(heard.matches("RCPT TO").count(), 2);
    let (head, body) = heard.split_once("\n\n").unwrap();
    shows(
        head,
        &["Subject: Message: my project on", "RCPT TO:<b@example.com>"],
    );
    assert!(
        !head.contains("thief") && body.contains("[2Jend"),
        "{heard}"
    );
}

#[test]
fn a_mail_server_is_greeted_with_the_hosts_name_or_the_urls() {
    let host = Night::new().ok("uname -n");
    for (path, name) in [("", host.trim()), ("/me.example.com", "me.example.com")] {
        let (address, heard) = mail_server();
        let config = channel("email", &format!("smtp://{address}{path}")) + "to = 'me'\n";
        configured(&config).ok("deadman page hello");
        shows(&heard.join().unwrap(), &[&format!("EHLO {name}\r\n")]);
    }
}

#[test]
fn a_refusal_gives_the_services_reason_without_the_urls_secrets() {
    let (url, _got) = server(&[
        "400 No|invalid_payload for s3cretpiece, p@ss, bWU6cEBzcw==\nand sk-ant-0123456789abcdef",
        "400 No|<html>A page</html>",
    ]);
    let url = url.replace("//", "//me:p%40ss@") + "/api/s3cretpiece";
    let night = configured(&channel("slack", &url));
    let reason = "(invalid_payload for [hidden], [hidden], [hidden] and [secret])\n";
    shows(&night.exits(1, "deadman page hello").err, &[reason]);
    shows(
        &night.exits(1, "deadman page hello").err,
        &["HTTP 400 Bad Request\n"],
    );
}

#[test]
fn each_proxy_variable_serves_its_own_scheme() {
    for (scheme, variables, is_proxied) in [
        ("http", "HTTPS_PROXY=$proxy HTTP_PROXY=$proxy", false),
        ("http", "http_proxy=$proxy", true),
        ("http", "http_proxy= ALL_PROXY=$proxy", true),
        (
            "http",
            "all_proxy=$proxy no_proxy='a.example, 127.0.0.0/8'",
            false,
        ),
        (
            "https",
            "HTTPS_PROXY=$proxy ALL_PROXY=socks5://unused",
            true,
        ),
    ] {
        let ((url, direct), (proxy, proxied)) = (server(&[]), server(&["403 No"]));
        let night = configured(&channel("slack", &url.replace("http", scheme)));
        let ran = night.sh(&format!("proxy={proxy}; {variables} deadman page hello"));
        assert_eq!(proxied.try_recv().is_ok(), is_proxied, "{variables}");
        assert_eq!(direct.try_recv().is_ok(), !is_proxied, "{variables}");
        assert_eq!(ran.err.contains("through the proxy of $"), is_proxied);
    }
}

#[test]
fn a_proxy_that_cannot_be_used_is_named_and_not_gone_round() {
    let (url, got) = server(&[]);
    let night = configured(&channel("slack", &url));
    let ran = night.exits(
        1,
        "ALL_PROXY=socks5://me:s3cret@127.0.0.1 deadman page hello",
    );
    shows(&ran.err, &["$ALL_PROXY must name an http://"]);
    assert!(got.try_recv().is_err() && !ran.err.contains("s3cret"));
}

#[test]
fn a_mail_password_is_not_sent_in_the_clear() {
    let (address, heard) = mail_server();
    let config =
        channel("email", &format!("smtp://me:s3cret@{address}")) + "to = 'a@example.com'\n";
    let refused = configured(&config).exits(1, "deadman page hello").err;
    assert!(
        refused.contains("STARTTLS") && !refused.contains("s3cret"),
        "{refused}"
    );
    assert!(!heard.join().unwrap().contains("AUTH"));
}

#[test]
fn email_without_a_url_goes_to_sendmail() {
    let mut night = configured("[[notify]]\nkind = 'email'\nto = 'me'\n");
    stand_in(&mut night, "sendmail");
    night.ok("deadman page - < message");
    assert_eq!(night.mark("args"), "-i\n--\nme@localhost\n");
    shows(&night.mark("stdin"), &["To: me@localhost\n", "[2Jend"]);
}

#[test]
fn the_desktop_gets_the_text_as_arguments() {
    let mut night = configured("[[notify]]\nkind = 'desktop'\n");
    let on_macos = nightkit_core::sys::process::IS_MACOS;
    stand_in(
        &mut night,
        if on_macos { "osascript" } else { "notify-send" },
    );
    night.ok("deadman page - < message");
    let escaped: &[&str] = if on_macos {
        &["<!channel>"]
    } else {
        &["&lt;!channel&gt;", r"a\\nb"]
    };
    shows(&night.mark("args"), escaped);
    assert!(!night.has("ran"));
}

#[test]
fn a_run_pages_the_channels_that_it_began_with() {
    let (url, got) = server(&[]);
    let night = configured(&channel("webhook", &url));
    night.exits(
        1,
        &format!("runaway-guard start; nightlog note x; : > nightshift.toml; {STALE}; deadman"),
    );
    assert_eq!(got.try_iter().count(), 1);
}

#[test]
fn a_bad_channel_is_named_by_its_line_and_never_by_its_url() {
    for (table, words) in [
        ("kind = 'slack'", "needs `url` or `url_env`"),
        (
            "kind = 'slack'\nurl = '127.0.0.1/s3cret'",
            "must begin with https://",
        ),
        (
            "kind = 'slack'\nurl_env = 'http://127.0.0.1/s3cret'",
            "name of a variable",
        ),
        (
            "kind = 'ntfy'\nurl = 'http://127.0.0.1/s3cret'\nurl_env = 'X'",
            "not both",
        ),
        (
            "kind = 'desktop'\nurl = 'http://127.0.0.1/s3cret'",
            "no use for `url`",
        ),
        ("kind = 'email'", "needs `to`"),
        ("kind = 'command'\nrun = ' '", "`run` is empty"),
    ] {
        let night = configured(&format!(
            "[[notify]]\nkind = 'command'\nrun = 'true'\n\n[[notify]]\n{table}\n"
        ));
        let refused = night.exits(2, "deadman page hello").err;
        shows(&refused, &["nightshift.toml, line 5", words]);
        assert!(!refused.contains("s3cret"), "{refused}");
    }
    assert!(
        !configured("notify = 'http://127.0.0.1/s3cret'")
            .exits(2, "deadman")
            .err
            .contains("s3cret")
    );
}

#[test]
fn no_failure_shows_a_url() {
    let (url, _got) = server(&["404 No"]);
    let night = configured("[[notify]]\nkind = 'slack'\nurl_env = 'HOOK'\n");
    for (url, code) in [(&*url, 1), ("http://127.0.0.1:port", 2), ("127.0.0.1", 2)] {
        let ran = night.sh(&format!(
            "HOOK={url}/s3cret exits {code} deadman --ping {url}/s3cret; grep -rh '' ~/.local/state"
        ));
        assert!(
            ran.out.contains("is missing") && !(ran.out + &ran.err).contains("s3cret"),
            "{}",
            ran.err
        );
    }
    shows(
        &night.exits(0, "nightlog note x; deadman").err,
        &["$HOOK is not set"],
    );
}
