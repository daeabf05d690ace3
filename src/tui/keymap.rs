//! From keys to actions, with the user's own keys over the table's.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use serde::Deserialize;
use toml::Spanned;

use super::action::{Action, Context, Input};
use super::bindings::{BINDINGS, Binding};

const NAMED: [(&str, KeyCode); 14] = [
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("space", KeyCode::Char(' ')),
    ("tab", KeyCode::Tab),
    ("shift-tab", KeyCode::BackTab),
    ("backspace", KeyCode::Backspace),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pageup", KeyCode::PageUp),
    ("pagedown", KeyCode::PageDown),
];
/// A letter that was bound here could not be typed.
const TYPING: [Context; 5] =
    [Context::Filter, Context::Entry, Context::Editor, Context::Draft, Context::Anywhere];

/// An action's keys in a file.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key, or a list of keys")]
pub(super) enum Keys {
    One(String),
    Several(Vec<String>),
}

#[derive(Default)]
pub(super) struct Keymap {
    /// Each action's keys, with spaces between them.
    own: Vec<(Action, String)>,
}

fn actions() -> impl Iterator<Item = (&'static Binding, Action, &'static str)> {
    BINDINGS
        .iter()
        .flat_map(|binding| binding.actions.iter().map(move |&(action, keys)| (binding, action, keys)))
}

fn is_character(key: &str) -> bool {
    key == "space" || key.chars().count() == 1
}

fn is_key(key: &str) -> bool {
    let plain = key.trim_start_matches("ctrl-").trim_start_matches("alt-");
    let is_function_key =
        plain.strip_prefix('f').is_some_and(|number| matches!(number.parse::<u8>(), Ok(1..=12)));
    (is_character(plain) && plain != " ") || is_function_key || NAMED.iter().any(|(name, _)| *name == plain)
}

fn name_of(event: KeyEvent) -> Option<String> {
    let plain = match (NAMED.iter().find(|(_, code)| *code == event.code), event.code) {
        (Some((name, _)), _) => (*name).to_owned(),
        (_, KeyCode::Char(c)) => c.into(),
        (_, KeyCode::F(number)) => format!("f{number}"),
        _ => return None,
    };
    let held = |modifier, prefix| if event.modifiers.contains(modifier) { prefix } else { "" };
    Some(format!("{}{}{plain}", held(KeyModifiers::CONTROL, "ctrl-"), held(KeyModifiers::ALT, "alt-")))
}

impl Keymap {
    /// An error gives the offset of the entry at fault.
    pub(super) fn rebound(entries: &BTreeMap<Spanned<String>, Keys>) -> Result<Self, (usize, String)> {
        let mut keymap = Self::default();
        for (name, keys) in entries {
            let fault = |message: String| (name.span().start, message);
            let named = actions()
                .map(|(_, action, _)| action)
                .find(|&action| action.name() == *name.get_ref() && action != Action::Interrupt);
            let action =
                named.ok_or_else(|| fault(format!("`{name}` is not an action that can be rebound")))?;
            let keys = match keys {
                Keys::One(key) => std::slice::from_ref(key),
                Keys::Several(keys) => keys,
            };
            if let Some(key) = keys.iter().find(|key| !is_key(key)) {
                return Err(fault(format!("`{key}` is not a key such as x, ctrl-x, enter or f5")));
            }
            keymap.own.push((action, keys.join(" ")));
        }
        // Only now, so that two actions can swap keys.
        let mut clashes = entries
            .keys()
            .zip(&keymap.own)
            .filter_map(|(name, (action, _))| Some((name.span().start, keymap.clash(*action)?)));
        clashes.next().map_or(Ok(()), Err)?;
        Ok(keymap)
    }

    fn clash(&self, action: Action) -> Option<String> {
        let own = actions().filter(|(_, own, _)| *own == action);
        own.flat_map(|(binding, _, keys)| self.keys(action, keys).map(move |key| (binding, key))).find_map(
            |(binding, key)| {
                let meet = |other: &Binding| {
                    let shared = other.contexts.iter().any(|context| binding.contexts.contains(context));
                    shared || [binding.contexts, other.contexts].contains(&[Context::Anywhere].as_slice())
                };
                let rival = actions().find(|&(other, rival, keys)| {
                    rival != action && meet(other) && self.keys(rival, keys).any(|own| own == key)
                });
                let blocks_typing =
                    is_character(key) && binding.contexts.iter().any(|context| TYPING.contains(context));
                let rival =
                    rival.map(|(_, rival, _)| rival.name()).or(blocks_typing.then(|| "typing".into()));
                rival.map(|rival| format!("`{key}` is already the key for {rival}"))
            },
        )
    }

    fn keys<'a>(&'a self, action: Action, default: &'a str) -> impl Iterator<Item = &'a str> {
        self.own.iter().find(|(own, _)| *own == action).map_or(default, |(_, keys)| keys).split_whitespace()
    }

    /// The first of `contexts` has the first claim on a key.
    fn lookup(&self, contexts: &[Context], key: &str) -> Option<Action> {
        contexts.iter().chain([&Context::Anywhere]).find_map(|context| {
            let mut here = actions().filter(|(binding, ..)| binding.contexts.contains(context));
            here.find(|&(_, action, keys)| self.keys(action, keys).any(|own| own == key))
                .map(|(_, action, _)| action)
        })
    }

    /// `None` for the release of a key, which some terminals report too.
    pub(super) fn input(&self, contexts: &[Context], event: KeyEvent) -> Option<Input> {
        let action = name_of(event).and_then(|key| self.lookup(contexts, &key));
        (event.kind != KeyEventKind::Release).then(|| action.map_or(Input::Key(event), Input::Action))
    }

    /// The key to name in a sentence.
    pub(super) fn key_for(&self, action: Action) -> &str {
        actions()
            .find(|(_, own, _)| *own == action)
            .and_then(|(_, _, keys)| self.keys(action, keys).next())
            .unwrap_or("no key")
    }

    /// Such as `j/k`: the first key of each action that is not taken in `contexts`.
    pub(super) fn label(&self, binding: &Binding, contexts: &[Context]) -> String {
        let works = |action, key: &&str| self.lookup(contexts, key).is_none_or(|found| found == action);
        let first = binding
            .actions
            .iter()
            .filter_map(|&(action, keys)| self.keys(action, keys).find(|key| works(action, key)));
        let arrows = [("up", "↑"), ("down", "↓"), ("left", "←"), ("right", "→")];
        let keys: Vec<_> = first
            .map(|key| arrows.iter().find(|(name, _)| *name == key).map_or(key, |(_, arrow)| arrow))
            .collect();
        match keys[..] {
            ["tab", "shift-tab"] => "tab".into(),
            [first, _, .., last] => format!("{first}-{last}"),
            _ => keys.join("/"),
        }
    }
}

pub(super) fn bindings(contexts: &[Context]) -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().filter(|binding| binding.contexts.iter().any(|context| contexts.contains(context)))
}

/// The sections of the help, each without the keys of "Watching".
pub(super) fn sections() -> [(&'static str, Context, Vec<&'static Binding>); 7] {
    let watching = [Context::Panes, Context::Anywhere];
    let crew = [Context::Roles, Context::Tasks, Context::Loops];
    let section = |title, context| {
        let own =
            bindings(&[context]).filter(|binding| !binding.contexts.contains(&Context::Panes)).collect();
        (title, context, own)
    };
    [
        ("Watching", Context::Panes, bindings(&watching).collect()),
        section("At the pause", Context::Pause),
        section("At the verdict", Context::Verdict),
        section("In the editor", Context::Editor),
        section("In a replay", Context::Replay),
        section("At home", Context::Runs),
        (
            "With a crew",
            Context::Roles,
            bindings(&crew).filter(|binding| !binding.contexts.contains(&Context::Panes)).collect(),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_a_key_and_none_has_two_meanings_at_once() {
        for (_, action, keys) in actions() {
            assert!(keys.split(' ').all(is_key), "{keys}");
            assert_eq!(Keymap::default().clash(action), None);
        }
    }

    #[test]
    fn a_press_and_its_release_give_one_action() {
        let input = |kind| {
            Keymap::default().input(
                &[Context::Pause],
                KeyEvent::new_with_kind(KeyCode::Char('v'), KeyModifiers::NONE, kind),
            )
        };
        assert_eq!(input(KeyEventKind::Press), Some(Input::Action(Action::Veto)));
        assert_eq!(input(KeyEventKind::Release), None);
    }

    #[test]
    fn no_default_needs_a_key_that_tmux_or_a_plain_terminal_loses() {
        assert!(
            actions()
                .all(|(.., keys)| ["alt-", "shift-enter", "ctrl-b"].iter().all(|lost| !keys.contains(lost)))
        );
    }

    #[test]
    fn the_manual_lists_these_keys() {
        let row = |binding: &Binding| {
            let names: Vec<_> =
                binding.actions.iter().map(|(action, _)| format!("`{}`", action.name())).collect();
            let names = if names.len() > 2 { format!("{} and so on", names[0]) } else { names.join(", ") };
            format!("| `{}` | {} | {names} |\n", Keymap::default().label(binding, &[]), binding.help)
        };
        let table = |(title, _, bindings): (_, _, Vec<&Binding>)| {
            format!(
                "\n## {title}\n\n| Key | | Name |\n|---|---|---|\n{}",
                bindings.into_iter().map(row).collect::<String>()
            )
        };
        let tables = sections().map(table).concat();
        assert!(
            include_str!("../../docs/keys.md").replace("\r\n", "\n").ends_with(&tables),
            "docs/keys.md should end with:\n{tables}"
        );
    }
}
