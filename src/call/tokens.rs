//! Counting tokens without a tokenizer.
//!
//! A hard cap relies only on the upper bounds here. The estimates are for plans, soft caps and gauges.

use unicode_normalization::UnicodeNormalization;

/// The most that a provider adds to a prompt, unseen, for its tools. It may add as much again for a schema.
pub(crate) const HIDDEN: u64 = 1_024;

/// The most tokens that `text` can become: one per byte, before or after the normalisation that
/// some tokenizers apply.
pub(crate) fn upper_bound(text: &str) -> u64 {
    // Normalising is slow, and changes nothing in a line or a word of ASCII.
    let in_word =
        |word: &str| if word.is_ascii() { word.len() } else { word.nfkc().map(char::len_utf8).sum() };
    let in_line =
        |line: &str| if line.is_ascii() { line.len() } else { line.split_inclusive(' ').map(in_word).sum() };
    text.len().max(text.split_inclusive('\n').map(in_line).sum()) as u64
}

/// An upper bound from a provider's own `count` of a prompt, which providers call an estimate.
pub(crate) fn with_margin(count: u64) -> u64 {
    count.saturating_add(count / 50 + 64)
}

/// About how many tokens so many `bytes` of English prose are.
pub(crate) fn typical(bytes: u64) -> u64 {
    bytes / 4
}

/// An estimate that is higher than [`typical`], for where too low a figure would overspend.
pub(crate) fn cautious(bytes: u64) -> u64 {
    bytes / 3
}

/// The fewest tokens that so many `bytes` of real text can be. A server that counts fewer has not read
/// all of the text.
pub(crate) fn fewest_plausible(bytes: u64) -> u64 {
    bytes / 7
}

/// Far more bytes of text than so many `tokens` can be. A model that writes more is out of control.
pub(crate) fn max_text_bytes(tokens: u64) -> u64 {
    tokens * 32
}

/// Far more bytes than a stream needs for so many `tokens`, each in a JSON event of a few hundred
/// bytes. A server that sends more is ignoring the output limit.
pub(crate) fn max_stream_bytes(tokens: u64) -> u64 {
    tokens * 1_024
}

/// Measures what a model writes, as it arrives in pieces.
#[derive(Default)]
pub(crate) struct OutputCounter {
    bytes: u64,
    words: u64,
    /// The characters other than white space.
    characters: u64,
    in_word: bool,
}

impl OutputCounter {
    pub(crate) fn add(&mut self, text: &str) {
        self.bytes += text.len() as u64;
        for character in text.chars() {
            let was_in_word = std::mem::replace(&mut self.in_word, !character.is_ascii_whitespace());
            self.characters += u64::from(self.in_word);
            self.words += u64::from(self.in_word && !was_in_word);
        }
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The fewest tokens that the text can be. Each word is at least one, and no real text has more than
    /// eight characters to a token.
    pub(crate) fn fewest_tokens(&self) -> u64 {
        self.words.max(self.characters / 8).max(self.bytes / 64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_that_arrives_in_pieces_counts_once() {
        let mut counter = OutputCounter::default();
        for piece in ["a", "n", " o", "x  ", " is"] {
            counter.add(piece);
        }
        assert_eq!(counter.fewest_tokens(), 3);
    }

    #[test]
    fn the_upper_bound_allows_for_normalisation() {
        assert_eq!(upper_bound("\u{fdfa}"), 33);
    }
}
