//! Plain text: decoding it, removing terminal escape sequences, and formatting numbers and lists.

use std::borrow::Cow;

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and normalises line ends.
/// Returns `None` for anything that is not text.
pub(crate) fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed && !text.contains('\0')).then(|| unix_newlines(&text))
}

fn unix_newlines(text: &str) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

/// Removes escape sequences, control characters and the characters that change the direction of text. Newlines stay.
///
/// Pass a whole text, never one chunk of a stream: a sequence may span chunks.
pub(crate) fn clean(text: &str) -> String {
    if is_plain_ascii(text) || !text.contains(is_unsafe_to_show) {
        return text.to_owned();
    }
    let visible = anstream::adapter::strip_str(text).to_string();
    unix_newlines(&visible).replace('\t', "    ").chars().filter(|&c| !is_unsafe_to_show(c)).collect()
}

/// Most text is, and checking its bytes is several times faster than checking its characters.
fn is_plain_ascii(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b'\n' | b' '..=b'~'))
}

fn is_unsafe_to_show(c: char) -> bool {
    let changes_direction =
        matches!(c, '\u{61C}' | '\u{200E}' | '\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    changes_direction || (c.is_control() && c != '\n')
}

/// Writes as `\u` escapes the characters that [`clean`] would remove from `json`, which keeps its meaning.
/// JSON itself requires that only for the controls below a space.
pub(crate) fn json_for_display(json: &str) -> String {
    if is_plain_ascii(json) {
        return json.to_owned();
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_unsafe_to_show(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Like [`clean`], and replaces every run of white space, newlines included, with one space.
pub(crate) fn one_line(text: &str) -> String {
    // Long lists call this for each row, and most rows need no change.
    if text.split(' ').all(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_graphic())) {
        return text.to_owned();
    }
    clean(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Like [`clean`], and makes no-break spaces ordinary. They look the same, but Markdown sees no heading or list
/// item whose marker is followed by one.
pub(crate) fn with_plain_spaces(text: &str) -> String {
    clean(text).replace(['\u{a0}', '\u{202f}'], " ")
}

/// The last `max_bytes` of `text`, or a few less.
pub(crate) fn end_of(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

/// At most `max_bytes` of `text`, followed by an ellipsis if anything was cut.
pub(crate) fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into()
}

/// A count with its noun, such as `1 judge` or `3 judges`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A list as in a sentence: `a`, `a and b`, or `a, b and c`.
pub(crate) fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Formats `number` with so many decimal `places`. A half rounds up, as people expect, where `format!`
/// alone would round it to even.
pub(crate) fn rounded(number: f64, places: usize) -> String {
    format!("{:.places$}", number + 1e-9)
}

/// A number with thousands separators, such as `12,450`.
pub(crate) fn thousands(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        high => format!("{},{:03}", thousands(high), number % 1000),
    }
}

/// A size in bytes, such as `640 B`, `81 KB` or `2.4 MB`.
pub(crate) fn file_size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..999_500 => format!("{} KB", (bytes + 500) / 1_000),
        _ => format!("{} MB", rounded(bytes as f64 / 1e6, 1)),
    }
}

/// A name for a file: only letters, digits and dashes.
pub(crate) fn slug(title: &str) -> String {
    let lower = title.to_lowercase();
    let slug = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    Some(slug[..slug.floor_char_boundary(60)].trim_end_matches('-'))
        .filter(|slug| !slug.is_empty())
        .unwrap_or("untitled")
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_as_people_save_them_decode_alike() {
        let utf16: Vec<u8> = "\u{feff}né\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["né\nb".as_bytes(), "\u{feff}né\r\nb".as_bytes(), "né\rb".as_bytes(), &utf16] {
            assert_eq!(decode(bytes).as_deref(), Some("né\nb"));
        }
        assert_eq!(decode(b"caf\xe9"), None);
        assert_eq!(decode(b"a\0b"), None);
    }

    #[test]
    fn cleaning_removes_escape_sequences_and_control_characters() {
        let hostile = "a\x1b[2Jb\x1b]52;c;aGk=\x07c\u{9b}d\u{202e}e\x08\r\nf\x1b[3";
        assert_eq!(clean(hostile), "abcde\nf");
    }

    #[test]
    fn clipping_keeps_characters_whole() {
        assert_eq!(clip("日本語", 4), "日…");
        assert_eq!(clip("abc", 3), "abc");
    }

    #[test]
    fn numbers_and_lists_read_as_prose() {
        assert_eq!([rounded(8.25, 1), rounded(7.125, 2)], ["8.3", "7.13"]);
        assert_eq!(thousands(1_002_030), "1,002,030");
        assert_eq!(listed(["a", "b", "c"]), "a, b and c");
        assert_eq!(listed(["a"]), "a");
    }
}
