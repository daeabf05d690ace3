//! The decision as a document: Markdown for the team, the content of an ADR, and a page.
//!
//! Every value is escaped automatically for the template's format, so a template cannot forget to do it.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, HtmlEscape, Value};
use regex::Regex;
use serde_json::json;

use super::template_context::context;
use crate::review::Verdict;
use crate::run::{ProtocolName, RunState};
use crate::text::{clean, clip, escape_markdown_keeping_commands, one_line, place_pipes, without_mentions};

/// A comment has under 40 texts, and escaping at most doubles their characters. GitHub's limit is 65,536 characters.
const MAX_COMMENT_TEXT_BYTES: usize = 700;

macro_rules! template {
    ($name:literal) => {
        ($name, include_str!(concat!("../../assets/reports/", $name)))
    };
}

/// What the templates import or include.
const PARTS: [(&str, &str); 6] = [
    template!("parts.md"),
    template!("bill.md"),
    template!("adr_content.md"),
    template!("page.css"),
    template!("head.html"),
    template!("bill.html"),
];

pub(crate) fn decision_markdown(state: &RunState, verdict: &Verdict) -> String {
    let template = match state.plan.protocol_name {
        // A user may already have sent the decision of an older run, so that keeps its layout.
        ProtocolName::Debate => template!("decision_format_1.md"),
        ProtocolName::RuledDebate => template!("decision.md"),
        ProtocolName::Critique => template!("critique.md"),
    };
    render(state, verdict, template)
}

/// What the macro of this `name` says for an ADR, in Markdown.
pub(super) fn adr_content(state: &RunState, verdict: &Verdict, name: &str) -> String {
    let source = format!("{{% from 'adr_content.md' import {name} as part %}}{{{{ part() }}}}");
    render(state, verdict, ("adr_part.md", &source)).trim().to_owned()
}

pub(crate) fn decision_page(state: &RunState, verdict: &Verdict) -> String {
    render_page(state, verdict, json!({"is_embedded": false, "style": "style"}))
}

/// The content of that page, for the dashboard. Its security policy forbids `style` attributes, so its script
/// applies `data-style` instead.
pub(crate) fn embedded_decision(state: &RunState, verdict: &Verdict) -> String {
    render_page(state, verdict, json!({"is_embedded": true, "style": "data-style"}))
}

fn render_page(state: &RunState, verdict: &Verdict, options: serde_json::Value) -> String {
    let template = if state.plan.is_critique() { template!("critique.html") } else { template!("page.html") };
    let mut context = rewritten(context(state, verdict), &clean);
    for (name, value) in options.as_object().into_iter().flatten() {
        context[name] = value.clone();
    }
    render_with(context, template)
}

/// A critique in brief. Whatever the models wrote, it mentions nobody and links to nothing.
pub(crate) fn pull_request_comment(state: &RunState, verdict: &Verdict) -> String {
    let harmless = |text: &str| without_mentions(&clip(&one_line(text), MAX_COMMENT_TEXT_BYTES));
    render_with(rewritten(context(state, verdict), &harmless), template!("comment.md"))
}

/// The chosen design, for a crew to build. It leaves out vetoed findings and all that the judges wrote.
pub(crate) fn blueprint(state: &RunState, verdict: &Verdict) -> String {
    render(state, verdict, template!("blueprint.md"))
}

/// Escape sequences, controls and direction characters are removed first, since escaping HTML leaves them in.
fn render(state: &RunState, verdict: &Verdict, template: (&str, &str)) -> String {
    render_with(rewritten(context(state, verdict), &clean), template)
}

fn render_with(context: serde_json::Value, (name, source): (&str, &str)) -> String {
    let render = || {
        let mut templates = Environment::new();
        templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
        templates
            .set_loader(|name| Ok(PARTS.iter().find(|part| part.0 == name).map(|part| part.1.to_owned())));
        if name.ends_with(".md") {
            templates.set_auto_escape_callback(|_| AutoEscape::Custom("markdown".into()));
            templates.set_formatter(|out, _, value| {
                let text = value.to_string();
                Ok(out.write_str(&if value.is_safe() {
                    text
                } else {
                    escape_markdown_keeping_commands(&text)
                })?)
            });
            templates.add_filter("standalone", standalone);
        } else {
            templates.add_filter("prose", prose);
        }
        templates.render_named_str(name, source, Serde(&context))
    };
    place_pipes(&render().expect("the bundled templates are tested"))
}

/// Passes every string in `value` through `rewrite`.
fn rewritten(value: serde_json::Value, rewrite: &dyn Fn(&str) -> String) -> serde_json::Value {
    use serde_json::Value::{Array, Object, String};
    match value {
        String(text) => String(rewrite(&text)),
        Array(items) => items.into_iter().map(|item| rewritten(item, rewrite)).collect(),
        Object(fields) => fields.into_iter().map(|(name, field)| (name, rewritten(field, rewrite))).collect(),
        other => other,
    }
}

/// Removes references such as `(C1, V2)`, for a document that has no appendix for them to point into.
fn standalone(text: &str) -> String {
    static REFERENCES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u) ?\((?:[CEHOV][0-9]{1,3}(?:, | and )?)+\)").expect("the pattern is tested")
    });
    REFERENCES.replace_all(text, "").into_owned()
}

/// Escapes `text` as HTML, and wraps whatever is between backticks in `<code>`.
pub(crate) fn prose(text: &str) -> Value {
    let closed = text.matches('`').count().is_multiple_of(2);
    let pieces = text.split(|c| closed && c == '`').map(HtmlEscape).enumerate();
    Value::from_safe_string(
        pieces
            .map(
                |(index, piece)| {
                    if index % 2 == 1 { format!("<code>{piece}</code>") } else { piece.to_string() }
                },
            )
            .collect(),
    )
}
