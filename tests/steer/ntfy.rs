//! Replies through ntfy, against its real server on loopback.

use std::net::{TcpListener, TcpStream};

use super::project;
use crate::harness::{Job, Night, shows, until};
use crate::suite::THREE_TASKS;

const ONE_TOPIC: &str = "[[notify]]\nkind = 'ntfy'\nurl_env = 'TOPIC'\nreplies_env = 'TOPIC'";

/// Starts a server that lets only `me` in, and puts the URL of a topic there into `$TOPIC`.
fn serve(night: &mut Night) -> Job {
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let server = night.spawn(&format!(
        r#"cd "$OUT"; touch server.yml
        exec ntfy serve --config server.yml --listen-http {address} --base-url http://{address} \
          --attachment-cache-dir files --auth-file users.db --auth-default-access deny-all \
          --visitor-request-limit-burst 1000"#
    ));
    until(|| TcpStream::connect(address).is_ok());
    night.ok(r#"cd "$OUT"; NTFY_PASSWORD=made-up ntfy user --config server.yml --auth-file users.db add --role=admin me"#);
    let url = format!("http://me:made-up@{address}/night");
    night.env.push(("TOPIC".into(), url));
    server
}

/// `say TEXT` writes to the topic, and `topic` prints all that is in it.
const PHONE: &str = r#"say() { curl -sSf --data-binary "$1" "$TOPIC" > /dev/null; }
topic() { curl -sSf "$TOPIC/json?poll=1" | jq -r .message; }"#;

#[test]
#[ignore = "needs ntfy and curl"]
fn pages_and_replies_share_one_topic_of_a_real_server() {
    let mut night = project(THREE_TASKS, ONE_TOPIC);
    let _server = serve(&mut night);
    night.ok(&format!(
        "{PHONE}; say stop; runaway-guard start; verify-gate; sleep 1"
    ));
    night.iteration(0, "nightlog blocked 'Which region?'");
    let said = night.ok(&format!(
        r#"{PHONE}; exits 1 deadman --on-blocked
        say "$(head -c 5000 /dev/zero | tr '\0' a)"; say '東京 🙂'; say 'Add Four'
        deadman --on-blocked; deadman --on-blocked; topic"#
    ));
    shows(
        &said,
        &["Task 1: One", "not understood", "your answer: 東京 🙂"],
    );
    assert_eq!(said.matches("Message: ").count(), 3, "{said}");
    assert_eq!(night.task_states(), "open open open open");
    assert_eq!(night.status()["state"], "running");

    let said = night.ok(&format!(
        "{PHONE}; nightlog blocked A?; nightlog blocked B?; say yes; deadman; topic"
    ));
    shows(&said, &["more than one question is open"]);

    shows(&night.sh("nightkit doctor").out, &["takes your replies"]);
    let wrong = night.sh("TOPIC=${TOPIC/made-up/wrong} nightkit doctor").out;
    shows(&wrong, &["FAIL  channel 1 (ntfy) cannot be read: HTTP 401"]);
}

#[test]
fn a_topic_that_others_could_write_to_is_not_read() {
    let in_the_config = "[[notify]]\nkind = 'ntfy'\nreplies_env = 'TOPIC'\nurl = 'https://ntfy.invalid/a-long-made-up-name'";
    let cases = [
        (ONE_TOPIC, "night", "anyone could guess"),
        (in_the_config, "a-long-made-up-name", "the agent can read"),
    ];
    for (config, topic, why) in cases {
        let night = project(THREE_TASKS, config);
        let look = format!("runaway-guard start; TOPIC=https://ntfy.invalid/{topic} deadman");
        shows(&night.exits(0, &look).err, &["takes no replies", why]);
    }
}
