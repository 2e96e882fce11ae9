//! Values, as a person would write them in TOML.

use super::wrap;

/// A TOML string on one line, in the kind of quotes that needs no escapes if there is one.
pub fn string(text: &str) -> String {
    let is_printable = !text.contains(char::is_control);
    if is_printable && text.contains(['"', '\\']) {
        if !text.contains('\'') {
            return format!("'{text}'");
        }
        if !text.contains("'''") && !text.ends_with("''") {
            return format!("'''{text}'''");
        }
    }
    // JSON's escapes are all TOML's too, but it leaves DEL as it is.
    serde_json::Value::from(text)
        .to_string()
        .replace('\x7f', "\\u007f")
}

pub fn array(items: &[String]) -> String {
    let lines = wrap::lines(items.iter().map(|item| format!("{},", string(item))));
    match lines.as_slice() {
        [] => "[]".into(),
        [line] if line.len() < wrap::WIDTH - 20 => format!("[{}]", line.trim_end_matches(',')),
        lines => format!("[\n  {}\n]", lines.join("\n  ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_read_back_from_its_toml_string() {
        for text in [
            "plain",
            r#"a "b" \c"#,
            r#""a" 'b'"#,
            r#""a" ''"#,
            r#""a" ''' b"#,
            "two\nlines\x7f\"",
            "é",
        ] {
            let read: serde_json::Value =
                toml::from_str(&format!("it = {}", string(text))).expect("valid TOML");
            assert_eq!(read["it"], text);
        }
    }
}
