//! Rendering the templates in `assets/prompts`.

use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use regex::Regex;

macro_rules! prompts {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../assets/prompts/", $name, ".md")))),+]
    };
}

const SOURCES: &[(&str, &str)] = &prompts!(
    "brief",
    "material",
    "framing",
    "proposal",
    "fields",
    "hybrid",
    "critique",
    "defence",
    "press",
    "rulings",
    "scores",
    "outcome",
    "closing",
    "followup",
    "cost_line",
    "critique/document",
    "critique/material",
    "critique/procedures",
    "critique/review",
    "critique/verification",
    "critique/followup"
);

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let load = || {
        let mut templates = Environment::new();
        templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.add_filter("quoted", quoted);
        templates.set_loader(|name| {
            Ok(SOURCES.iter().find(|source| source.0 == name).map(|source| source.1.to_owned()))
        });
        Ok::<_, minijinja::Error>(templates)
    };
    load().expect("the bundled prompts are tested")
});

/// Renders the three parts of a prompt from the templates of these `names`. The last part gives the task,
/// and is followed by the role's `skills`.
pub(super) fn render(names: [&str; 3], context: &serde_json::Value, skills: Option<&str>) -> [String; 3] {
    let context = minijinja::Value::from(Serde(context));
    let [first, second, instructions] = names.map(|name| {
        let rendered = TEMPLATES.get_template(name).and_then(|template| template.render(&context));
        rendered.expect("the bundled prompts are tested")
    });
    let skills = skills.map(|skills| format!("\n\nROLE SKILLS:\n{skills}"));
    [first, second, instructions.trim_end().to_owned() + &skills.unwrap_or_default()]
}

/// Escapes the tags that prompts put around quoted text, so that the text cannot close its own tag.
fn quoted(text: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let tags = "brief|attachment|clarifications|repository|design|proposal|findings|objections|outcome|question|\
                    document|revision";
        Regex::new(&format!(r"(?i-u)<(/?(?:{tags})\b)")).expect("the pattern is tested")
    });
    TAG.replace_all(text, "&lt;$1").into_owned()
}
