//! What a message asks for: a plain function of its words.

use crate::channel::RepliesTo;

pub const HELP: &str = "\
Reply to a question to answer it, or send one of:
answer ID TEXT
add TEXT (a new task)
tell TEXT (a word to the agent)
skip ID (a task)
pause, resume, stop or status";

#[derive(Debug, PartialEq)]
pub enum Order<'a> {
    Answer {
        id: &'a str,
        text: &'a str,
    },
    /// Words that are no command, on a service that has no replies.
    AnswerTheOnlyQuestion(&'a str),
    Add(&'a str),
    Tell(&'a str),
    Skip(&'a str),
    Pause,
    Resume,
    Stop,
    Status,
    Help,
    NotUnderstood,
}

/// A reply to a question is its answer, whatever word it begins with: "add an index" may be one.
pub fn read<'a>(text: &'a str, replies_to: &'a RepliesTo) -> Order<'a> {
    let text = text.trim();
    let command = command_in(text);
    if let RepliesTo::Text(page) = replies_to
        && let Some(id) = only_decision_in(page)
    {
        return match command {
            Some(answer @ Order::Answer { id: named, .. }) if is_a_decisions_id(named) => answer,
            Some(command) if text.starts_with('/') => command,
            _ => Order::Answer { id, text },
        };
    }
    match (command, replies_to) {
        (Some(command), _) => command,
        (None, RepliesTo::Unknown) => Order::AnswerTheOnlyQuestion(text),
        (None, _) => Order::NotUnderstood,
    }
}

fn command_in(text: &str) -> Option<Order<'_>> {
    let (first, rest) = split_off_a_word(text);
    // Telegram's menu writes `/status@the_bot`, and a phone's keyboard likes to end a sentence.
    let word = first.trim_start_matches('/').split('@').next()?;
    let word = word.trim_end_matches(['.', '!', '?', ':']).to_lowercase();
    let (id, after_id) = split_off_a_word(rest);
    let id = id.trim_end_matches([':', ',']);
    Some(match word.as_str() {
        "answer" if !after_id.is_empty() => Order::Answer { id, text: after_id },
        "add" if !rest.is_empty() => Order::Add(rest),
        "tell" if !rest.is_empty() => Order::Tell(rest),
        "skip" if !id.is_empty() && after_id.is_empty() => Order::Skip(id),
        "pause" if rest.is_empty() => Order::Pause,
        "resume" if rest.is_empty() => Order::Resume,
        "stop" if rest.is_empty() => Order::Stop,
        "status" if rest.is_empty() => Order::Status,
        "help" | "start" if rest.is_empty() => Order::Help,
        "answer" | "add" | "tell" | "skip" if after_id.is_empty() => Order::NotUnderstood,
        _ => return None,
    })
}

fn split_off_a_word(text: &str) -> (&str, &str) {
    match text.split_once(char::is_whitespace) {
        Some((word, rest)) => (word, rest.trim_start()),
        None => (text, ""),
    }
}

/// The kit begins a line with `decision ID:`. An agent's words never stand at the start of one.
fn only_decision_in(page: &str) -> Option<&str> {
    let mut ids = page.lines().filter_map(|line| {
        let (id, _) = line.strip_prefix("decision ")?.split_once(':')?;
        is_a_decisions_id(id).then_some(id)
    });
    let first = ids.next()?;
    ids.next().is_none().then_some(first)
}

fn is_a_decisions_id(word: &str) -> bool {
    word.len() == 6 && word.chars().all(|digit| digit.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_read_as_a_phone_types_it() {
        let answer = Order::Answer {
            id: "3fa9c1",
            text: "eu\nwest",
        };
        let cases = [
            ("Stop.", Order::Stop),
            (" /status@night_bot\n", Order::Status),
            ("ADD\u{a0}Parse 日付", Order::Add("Parse 日付")),
            ("Answer 3fa9c1: eu\nwest", answer),
            ("skip 2.1", Order::Skip("2.1")),
            ("stop using tabs", Order::NotUnderstood),
            ("skip the tests", Order::NotUnderstood),
            ("answer 3fa9c1", Order::NotUnderstood),
            ("", Order::NotUnderstood),
        ];
        for (text, order) in cases {
            assert_eq!(read(text, &RepliesTo::Nothing), order, "{text:?}");
        }
    }

    #[test]
    fn a_reply_to_one_question_answers_it_and_no_other() {
        let page =
            "Decision needed\ndecision 3fa9c1: Or decision 000000: what?\n> decision 111111:";
        let page = RepliesTo::Text(page.into());
        for text in ["add an index", "stop", "answer them in order"] {
            assert_eq!(read(text, &page), Order::Answer { id: "3fa9c1", text });
        }
        assert_eq!(read("/stop", &page), Order::Stop);

        let two = RepliesTo::Text("decision 3fa9c1: A?\ndecision 000000: B?".into());
        assert_eq!(read("yes", &two), Order::NotUnderstood);
    }

    #[test]
    fn with_no_replies_plain_words_may_be_an_answer_and_half_a_command_is_none() {
        let unknown = &RepliesTo::Unknown;
        assert_eq!(read("eu", unknown), Order::AnswerTheOnlyQuestion("eu"));
        assert_eq!(read("tell", unknown), Order::NotUnderstood);
    }
}
