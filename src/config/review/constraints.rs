//! A review's hard constraints: collecting those that the user has stated, and suggesting more from the brief.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::config::{ConfigError, Settings};
use crate::run::{Brief, Plan, stated_constraints};
use crate::text::{one_line, with_plain_spaces};

const MAX_BYTES: usize = 600;

impl Settings {
    /// Collects the constraints from every source, in this order: the brief (or the stored plan, when an
    /// earlier run is taken up), the config files, and the flags. No source replaces another.
    pub(crate) fn constraints(&self, brief: &Brief) -> Result<Vec<String>, ConfigError> {
        let from_brief = match &self.stored_plan {
            Some(plan) => plan.constraints.clone(),
            None => in_front_matter(&brief.text)?,
        };
        let from_settings = self.fresh_layers().iter().rev().flat_map(|layer| layer.must.clone());
        checked(from_brief.into_iter().chain(from_settings))
    }
}

/// Puts each constraint on one line and drops repeats. Fails if one is empty or too long, or if there
/// are too many.
pub(crate) fn checked(stated: impl Iterator<Item = String>) -> Result<Vec<String>, ConfigError> {
    let mut constraints = Vec::new();
    for constraint in stated.map(|text| one_line(&text)) {
        if !(1..=MAX_BYTES).contains(&constraint.len()) {
            return Err(ConfigError::Invalid(format!(
                "a hard constraint must have 1 to {MAX_BYTES} bytes; say each in a sentence"
            )));
        }
        if !constraints.contains(&constraint) {
            constraints.push(constraint);
        }
        if constraints.len() > Plan::MAX_CONSTRAINTS {
            let most = Plan::MAX_CONSTRAINTS;
            return Err(ConfigError::Invalid(format!(
                "a review takes at most {most} hard constraints; keep those that would rule a design out"
            )));
        }
    }
    Ok(constraints)
}

pub(crate) fn in_front_matter(text: &str) -> Result<Vec<String>, ConfigError> {
    stated_constraints(text)
        .map_err(|error| ConfigError::Invalid(format!("the brief's front matter {error}")))
}

/// The bullets under a Constraints heading of the brief that are not yet hard constraints.
pub(crate) fn suggested_constraints(plan: &Plan) -> Vec<String> {
    let mut bullets = Vec::new();
    // The text of the heading or the top-level bullet that is being read.
    let mut words = String::new();
    // The level of the Constraints heading, while the parser is inside its section.
    let mut section: Option<HeadingLevel> = None;
    let mut depth = 0;
    let options = Options::ENABLE_YAML_STYLE_METADATA_BLOCKS | Options::ENABLE_TASKLISTS;
    for event in Parser::new_ext(&with_plain_spaces(&plan.brief.text), options) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::End(TagEnd::Heading(level)) => {
                section = section
                    .filter(|open| level > *open)
                    .or(words.to_lowercase().contains("constraints").then_some(level));
            }
            Event::Start(Tag::Item) => {
                words = if depth == 0 { String::new() } else { words + " " };
                depth += 1;
            }
            Event::End(TagEnd::Item) => {
                depth -= 1;
                if depth == 0 && section.is_some() {
                    bullets.push(one_line(&words));
                }
            }
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => words.push(' '),
            _ => {}
        }
    }
    bullets.retain(|bullet| (1..=MAX_BYTES).contains(&bullet.len()) && !plan.constraints.contains(bullet));
    bullets.dedup();
    bullets
}
