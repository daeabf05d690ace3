//! Finding the questions that a brief lists, so that code can check that each one gets an answer.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::Brief;
use crate::text::{one_line, with_plain_spaces};

/// A decision that answered more would not fit its first page.
const MAX_QUESTIONS: usize = 12;

impl Brief {
    /// The items of the lists that follow a heading, or a short line, about questions. A question that is
    /// elsewhere in the text may be rhetorical, so finding those is left to the model.
    pub(crate) fn questions(&self) -> Vec<String> {
        let (mut questions, mut text) = (Vec::new(), String::new());
        let (mut is_under_questions, mut depth) = (false, 0);
        for event in
            Parser::new_ext(&with_plain_spaces(&self.text), Options::ENABLE_YAML_STYLE_METADATA_BLOCKS)
        {
            match event {
                Event::Start(Tag::Item) => {
                    depth += 1;
                    text.push(' ');
                }
                Event::End(TagEnd::Item) if depth > 1 => depth -= 1,
                Event::End(TagEnd::Item) => {
                    depth = 0;
                    let item = one_line(&std::mem::take(&mut text));
                    if is_under_questions && item.contains(['?', '？']) {
                        questions.push(item);
                    }
                }
                Event::End(TagEnd::Heading(_)) if depth == 0 => {
                    is_under_questions = introduces_questions(&std::mem::take(&mut text));
                }
                Event::End(TagEnd::Paragraph) if depth == 0 => {
                    is_under_questions |= introduces_questions(&std::mem::take(&mut text));
                }
                Event::End(TagEnd::CodeBlock | TagEnd::MetadataBlock(_)) if depth == 0 => text.clear(),
                Event::Text(words) => text += &words,
                Event::Code(code) => text += &format!("`{code}`"),
                Event::SoftBreak
                | Event::HardBreak
                | Event::End(TagEnd::Paragraph)
                | Event::Start(Tag::List(_))
                | Event::InlineHtml(_) => {
                    text.push(' ');
                }
                _ => {}
            }
        }
        questions.truncate(MAX_QUESTIONS);
        questions
    }
}

/// A document answers its frequently asked questions itself.
fn introduces_questions(line: &str) -> bool {
    let line = line.to_lowercase();
    let words: Vec<_> = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.len() <= 8 && words.contains(&"questions") && !words.contains(&"frequently")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn questions(text: &str) -> Vec<String> {
        Brief { title: String::new(), text: text.into(), left_out: Vec::new() }.questions()
    }

    #[test]
    fn only_listed_questions_are_found() {
        let brief = "# Why now?\n\n- Is this rhetorical?\n\n## Open questions\n\n1. Keep `serve`? We have it.\n\
                     2. SQLite or\n   Postgres?\n   - Or files?\n3. None further.\n\n## Load\n\n- Ten?\n";
        assert_eq!(questions(brief), ["Keep `serve`? We have it.", "SQLite or Postgres? Or files?"]);
        assert_eq!(questions("Our questions:\n\n* One?\n\n* Two?\n"), ["One?", "Two?"]);
        assert_eq!(questions("##\u{a0}Questions\n\n1.\u{a0}One?\n"), ["One?"]);
        assert!(questions("## Frequently asked questions\n\n- Why? Because.\n").is_empty());
    }
}
