//! Text from briefs, files and models, made safe to show and to store.
//!
//! Every function here accepts any input, and none does I/O.

mod adr_outline;
mod document;
mod front_matter;
mod json;
mod markdown;
mod patch;
mod plain;
pub(crate) mod stored_path;
mod yaml;

pub(crate) use adr_outline::{AdrMarkup, AdrOutline, AdrPart, HeadingMark};
pub(crate) use document::{
    DocumentError, DocumentText, MAX_DOCUMENT_BYTES, MAX_TEXT_BYTES, is_document, title_from_path, title_in,
};
pub(crate) use front_matter::{FrontMatter, FrontMatterError};
pub(crate) use json::{ReplyText, partial_object, start_of_answer};
pub(crate) use markdown::{escape_markdown, escape_markdown_keeping_commands, place_pipes, without_mentions};
pub(crate) use patch::{ChangedFile, changed_files};
pub(crate) use plain::{
    clean, clip, counted, decode, end_of, file_size, json_for_display, listed, one_line, rounded, slug,
    thousands, with_plain_spaces,
};
pub(crate) use yaml::{YamlError, parse_yaml};
