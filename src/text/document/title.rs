//! Finding the subject of a document, by which its run and its decision record are named.

use std::path::Path;
use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};
use regex::Regex;

use super::format::{DocumentFormat, pattern};
use crate::text::{FrontMatter, one_line, parse_yaml, with_plain_spaces};

/// How far down the fields that open a proposal are looked for.
const OPENING_LINES: usize = 30;
const MAX_OPENING_TITLE_CHARACTERS: usize = 80;

/// The headings that any document may have, which therefore name no subject.
const SECTIONS: &str = "abstract|summary|executive summary|tl;dr|tldr|overview|introduction|intro|background|\
    context|context and problem statement|context and scope|motivation|problem|the problem|problem statement|\
    goal|goals|objective|objectives|purpose|scope|status|description|proposal|decision|requirements|constraints|\
    questions|rationale|preamble|metadata|meta|title|untitled|untitled document|document|draft|\
    design doc|design document|rfc|adr|概要|概述|背景|摘要|简介|zusammenfassung|einleitung|kontext|résumé|contexte|\
    resumen|introducción|contexto";
/// The headings that may come before the title. Google Docs gives each of a document's tabs one.
const BEFORE_TITLE: [&str; 3] = ["contents", "table of contents", "tab"];

/// `Title: …` as in a PEP, or `- Feature Name: …` as in a Rust RFC, with or without emphasis.
static TITLE_FIELD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[-*] +|:)?[*_]*(?i-u:title|feature name)[*_]*:[*_]* +(.+)"));
/// The number of a record or of a section. A decision record made from the run gets a number of its own.
static LEADING_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:(?i-u:adr)[ _-]?[0-9]+ ?[:.–—-]? +|[0-9]{1,4}\. +|0[0-9]+ ?[:–—-]? +|(?i-u:title): +)")
});
static HTML_HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)^\s*<h1[^>]*>(.*?)</h1>"));
static HTML_TAG: LazyLock<Regex> = LazyLock::new(|| pattern("<[^>]*>"));
/// What tools add to a file's name: a number or a date before it, and Notion's or Confluence's id after it.
static NAME_AFFIXES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:[0-9]{2,}[ ._-]+)+|(?: [0-9a-f]{32}|_[0-9]{5,}| \([0-9]+\))$"));

/// The subject of a Markdown or plain text, if it names one.
pub(crate) fn title_in(text: &str) -> Option<String> {
    find(text, DocumentFormat::Markdown, None)
}

/// `stated` is the title in the file's properties. It comes after the headings, since it is often a template's.
pub(super) fn find(text: &str, format: DocumentFormat, stated: Option<&str>) -> Option<String> {
    let text = &with_plain_spaces(text);
    let FrontMatter { yaml, body } = FrontMatter::split(text).unwrap_or(FrontMatter { yaml: "", body: text });
    let heading = || match format {
        DocumentFormat::ReStructuredText => underlined_heading(body),
        DocumentFormat::AsciiDoc => asciidoc_heading(body, "= ").or_else(|| asciidoc_heading(body, "# ")),
        _ => asciidoc_heading(body, "= ").or_else(|| markdown_heading(body)),
    };
    let subject = |candidate: Option<String>| candidate.as_deref().and_then(subject);
    subject(in_front_matter(yaml))
        .or_else(|| subject(title_field(body)))
        .or_else(|| subject(heading()))
        .or_else(|| subject(stated.map(Into::into)))
        .or_else(|| subject(opening_line(body)))
}

/// A title made from a file's name, as `0042-order-queue.md` gives `Order queue`.
pub(crate) fn title_from_path(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default();
    let is_folders_page = ["readme", "index"].iter().any(|name| stem.eq_ignore_ascii_case(name));
    let folder = path.parent().and_then(Path::file_name).filter(|_| is_folders_page);
    let name = folder.unwrap_or(stem).to_string_lossy();
    let bare = NAME_AFFIXES.replace_all(&name, "");
    in_words(if bare.contains(char::is_alphabetic) { &bare } else { &name })
}

/// Spells out an identifier such as `path_bases`. Anything else is returned as it is.
fn in_words(name: &str) -> String {
    let separators = ['-', '_', '+'];
    if name.contains(' ') || !name.contains(separators) || !name.contains(char::is_alphabetic) {
        return name.into();
    }
    let words = one_line(&name.replace(separators, " "));
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn subject(candidate: &str) -> Option<String> {
    let title = LEADING_NUMBER.replace(&one_line(candidate), "").into_owned();
    let words = bare_words(&title);
    let is_generic = SECTIONS.split('|').chain(BEFORE_TITLE).any(|section| section == words);
    (!is_generic && title.contains(char::is_alphanumeric)).then_some(title)
}

/// A heading in lower case, without the numbers, signs and emoji around it.
fn bare_words(heading: &str) -> String {
    let unnumbered = heading.split_once('、').map_or(heading, |(_, rest)| rest);
    one_line(unnumbered.trim_matches(|c: char| !c.is_alphabetic())).to_lowercase()
}

/// Only the one line is read, because the rest of the front matter belongs to other tools.
fn in_front_matter(yaml: &str) -> Option<String> {
    let mut lines = yaml.lines().skip_while(|line| !line.to_lowercase().starts_with("title:"));
    let first = lines.next()?.split_once(':')?.1.trim();
    let value = [first].into_iter().chain(lines.take_while(|line| line.starts_with(' '))).collect::<Vec<_>>();
    if first.starts_with(['"', '\'', '>', '|']) {
        parse_yaml(&value.join("\n")).ok()
    } else {
        Some(value.join(" "))
    }
}

/// The field must come before any heading or code.
fn title_field(body: &str) -> Option<String> {
    let ends_fields =
        |line: &str| line.starts_with(['#', '=']) || line.starts_with("```") || is_underline(line);
    let mut opening = body.lines().take(OPENING_LINES).take_while(|line| !ends_fields(line));
    let value = opening.find_map(|line| Some(TITLE_FIELD.captures(line)?.get(1)?.as_str().trim()))?;
    // A template's own words, such as "(fill me in)", are in brackets.
    (!value.starts_with(['(', '<'])).then(|| in_words(&value.replace(['`', '*'], "")))
}

/// A document's title is its first line, after any comments and attributes.
fn asciidoc_heading(body: &str, marker: &str) -> Option<String> {
    let mut is_in_comment = false;
    let first = body.lines().map(str::trim_end).find(|line| {
        is_in_comment ^= *line == "////";
        let is_setting = ["//", ":", "[", "ifdef::", "ifndef::", "endif::", "include::"]
            .iter()
            .any(|start| line.starts_with(start));
        !is_in_comment && !line.is_empty() && !is_setting
    })?;
    first.strip_prefix(marker).map(Into::into)
}

fn underlined_heading(body: &str) -> Option<String> {
    let mut pairs = body.lines().zip(body.lines().skip(1));
    let (heading, _) =
        pairs.find(|(line, below)| line.contains(char::is_alphanumeric) && is_underline(below))?;
    Some(heading.replace('`', ""))
}

fn is_underline(line: &str) -> bool {
    let line = line.trim_end();
    line.len() >= 3
        && line.starts_with(|c: char| c.is_ascii_punctuation())
        && line.bytes().all(|byte| byte == line.as_bytes()[0])
}

/// The first top-level heading. If there is none, a heading that opens the text and outranks all the others.
fn markdown_heading(body: &str) -> Option<String> {
    let mut headings: Vec<(HeadingLevel, usize, String)> = Vec::new();
    let mut words = String::new();
    for (event, range) in Parser::new(body).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::SoftBreak => words.push(' '),
            Event::Start(Tag::HtmlBlock) => {
                if let Some(found) = HTML_HEADING.captures(&body[range.clone()]) {
                    headings.push((
                        HeadingLevel::H1,
                        range.start,
                        HTML_TAG.replace_all(&found[1], "").into(),
                    ));
                }
            }
            Event::End(TagEnd::Heading(level)) if !BEFORE_TITLE.contains(&bare_words(&words).as_str()) => {
                // An anchor may follow a heading, and reStructuredText may have a line of `=` above it.
                let heading = words.split(" {#").next().unwrap_or_default().trim_start_matches('=');
                headings.push((level, range.start, heading.into()));
            }
            _ => {}
        }
    }
    let mut top =
        headings.iter().filter(|(level, ..)| *level == HeadingLevel::H1).map(|(.., heading)| heading);
    let is_numbered = |heading: &str, number| heading.split([' ', '.']).next() == Some(number);
    match (top.next(), top.next()) {
        // Several top-level headings may all be sections, under a title that is only a line in bold.
        (Some(first), Some(second)) if is_numbered(first, "1") && is_numbered(second, "2") => return None,
        (Some(first), Some(_)) => return opening_line(body).or_else(|| Some(first.clone())),
        (Some(only), None) => return Some(only.clone()),
        (None, _) => {}
    }
    let ((level, start, heading), others) = headings.split_first()?;
    let is_title = body[..*start].trim().is_empty() && others.iter().all(|(other, ..)| other > level);
    is_title.then(|| heading.clone())
}

/// A short first line that stands alone and is no sentence, as a title is typed in plain text.
fn opening_line(body: &str) -> Option<String> {
    let mut lines = body.trim().lines().map(str::trim);
    let line = lines.next()?.trim_matches('*');
    let is_title = lines.next()?.is_empty()
        && (line.contains(' ') || !line.is_ascii())
        && line.chars().count() <= MAX_OPENING_TITLE_CHARACTERS
        && line.starts_with(char::is_alphanumeric)
        && !line.ends_with(['.', ',', ':', ';', '!', '。', ']'])
        && !line.contains(": ");
    is_title.then(|| line.into())
}
