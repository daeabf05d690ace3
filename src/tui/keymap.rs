//! The one table of keys. It feeds dispatch, the hint bar, the help screen and `docs/cockpit.md`.

use crossterm::event::{KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use super::scroll::Motion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Start,
    FitCaps,
    Tick,
    Demo,
    SetUp,
    Scroll(Motion),
    NextPane,
    PreviousPane,
    Pane(usize),
    Zoom,
    EarlierPage,
    LaterPage,
    Next,
    Previous,
    Veto,
    VetoWithReason,
    Evidence,
    NextCriterion,
    PreviousCriterion,
    /// By so many points.
    Reweigh(i8),
    ResetWeights,
    Accept,
    Override,
    Export(Export),
    Edit,
    Add,
    Regrade,
    Undo,
    Continue,
    Save,
    SwitchTarget,
    Confirm,
    Close,
    Help,
    Quit,
    Interrupt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Export {
    Record,
    Page,
}

/// What is in front of the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Context {
    Welcome,
    /// Setup, while there is no model to choose.
    NoBackend,
    Menu,
    /// A menu that typing narrows.
    Filter,
    /// One line to type.
    Entry,
    Preflight,
    Panes,
    /// The findings, while they can be changed.
    Pause,
    /// The findings, afterwards.
    Findings,
    Verdict,
    Evidence,
    Comparison,
    Editor,
    Help,
    ConfirmQuit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Input {
    Action(Action),
    /// A key that is bound to nothing, for the editor.
    Key(KeyEvent),
    Paste(String),
    Resize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    Plain(KeyCode),
    Ctrl(char),
}

/// One row of the help: keys that belong together.
pub(super) struct Binding {
    keys: &'static [(Key, Action)],
    pub(super) contexts: &'static [Context],
    pub(super) label: &'static str,
    /// Its word in the hint bar, if it is there.
    pub(super) hint: Option<&'static str>,
    pub(super) help: &'static str,
}

impl Binding {
    pub(super) fn does(&self, action: Action) -> bool {
        self.keys.iter().any(|(_, bound)| *bound == action)
    }
}

const fn key(c: char) -> Key {
    Key::Plain(KeyCode::Char(c))
}

const fn bind(
    contexts: &'static [Context],
    label: &'static str,
    hint: Option<&'static str>,
    help: &'static str,
    keys: &'static [(Key, Action)],
) -> Binding {
    Binding { keys, contexts, label, hint, help }
}

/// In the order of the hint bar.
#[rustfmt::skip]
pub(super) const BINDINGS: &[Binding] = {
    use Context::*;
    use Key::{Ctrl, Plain};
    use KeyCode::{BackTab, Down, End, Enter, Esc, Home, Left, PageDown, PageUp, Right, Tab, Up};
    use Motion as M;
    use Action as A;
    const RUN: &[Context] = &[Panes, Pause, Findings, Verdict];
    &[
        bind(&[Welcome], "enter", Some("set up"), "Choose models", &[(Plain(Enter), A::SetUp)]),
        bind(&[Welcome, NoBackend], "d", Some("demo"), "Watch the demo", &[(key('d'), A::Demo)]),
        bind(&[Menu, Filter, Entry], "enter", Some("choose"), "Choose, and go on", &[(Plain(Enter), A::Confirm)]),
        bind(&[Menu, Filter], "↑/↓", Some("move"), "Next or previous option", &[(Plain(Down), A::Next), (Plain(Up), A::Previous)]),
        bind(&[Menu], "j/k", None, "Next or previous option", &[(key('j'), A::Next), (key('k'), A::Previous)]),
        bind(&[Menu, Filter, Entry], "esc", Some("back"), "Back to the last question", &[(Plain(Esc), A::Close)]),
        bind(&[Preflight], "enter", Some("start"), "Start the review", &[(Plain(Enter), A::Start)]),
        bind(&[Preflight], "f", Some("fit caps"), "Raise the default caps to fit", &[(key('f'), A::FitCaps)]),

        bind(&[Preflight], "space", Some("tick"), "Make a constraint hard", &[(key(' '), A::Tick)]),
        bind(&[Pause], "c", Some("continue"), "Continue to Round 2", &[(key('c'), A::Continue)]),
        bind(&[Pause, Findings, Evidence], "j/k", Some("move"), "Next or previous finding",
            &[(key('j'), A::Next), (key('k'), A::Previous), (Plain(Down), A::Next), (Plain(Up), A::Previous)]),
        bind(&[Pause], "v", Some("veto"), "Veto the finding, or restore it", &[(key('v'), A::Veto)]),
        bind(&[Pause], "e", Some("edit"), "Edit the finding", &[(key('e'), A::Edit)]),
        bind(&[Pause], "a", Some("add"), "Add a finding of your own", &[(key('a'), A::Add)]),
        bind(&[Pause], "u", Some("undo"), "Undo your last change", &[(key('u'), A::Undo)]),
        bind(&[Pause], "s", Some("severity"), "Change the finding's severity", &[(key('s'), A::Regrade)]),

        bind(&[Pause], "V", None, "Veto the finding, with a reason", &[(key('V'), A::VetoWithReason)]),
        bind(&[Verdict], "tab", Some("criterion"), "Pick a criterion; shift-tab goes back", &[(Plain(Tab), A::NextCriterion), (Plain(BackTab), A::PreviousCriterion)]),
        bind(&[Verdict], "+/-", Some("what-if"), "Try its weight a point higher or lower",
            &[(key('+'), A::Reweigh(1)), (key('='), A::Reweigh(1)), (key('-'), A::Reweigh(-1))]),
        bind(&[Verdict], ">/<", None, "The same, by ten points", &[(key('>'), A::Reweigh(10)), (key('<'), A::Reweigh(-10))]),
        bind(&[Verdict], "r", None, "Back to the run's own weights", &[(key('r'), A::ResetWeights)]),
        bind(&[Verdict], "a", Some("accept"), "Accept the verdict", &[(key('a'), A::Accept)]),
        bind(&[Verdict], "o", Some("override"), "Override it, with your reason", &[(key('o'), A::Override)]),
        bind(&[Verdict], "e/p", Some("export"), "Write an ADR, or a web page", &[(key('e'), A::Export(Export::Record)), (key('p'), A::Export(Export::Page))]),
        bind(RUN, "enter", Some("evidence"), "The citations, with their source", &[(Plain(Enter), A::Evidence)]),
        bind(&[Evidence], "esc", Some("close"), "Close the evidence", &[(Plain(Esc), A::Close), (Plain(Enter), A::Close), (key('q'), A::Close)]),
        bind(&[Editor], "ctrl-s", Some("save"), "Save; enter is a new line", &[(Ctrl('s'), A::Save)]),
        bind(&[Editor], "tab", Some("other proposal"), "Switch to the other proposal", &[(Plain(Tab), A::SwitchTarget)]),
        bind(&[Editor], "esc", Some("cancel"), "Close without saving", &[(Plain(Esc), A::Close)]),

        bind(&[Panes], "tab", Some("focus"), "Next pane; shift-tab goes back", &[(Plain(Tab), A::NextPane), (Plain(BackTab), A::PreviousPane)]),
        bind(&[Panes], "1-9", None, "Focus a pane by its number", &[
            (key('1'), A::Pane(0)), (key('2'), A::Pane(1)), (key('3'), A::Pane(2)), (key('4'), A::Pane(3)), (key('5'), A::Pane(4)),
            (key('6'), A::Pane(5)), (key('7'), A::Pane(6)), (key('8'), A::Pane(7)), (key('9'), A::Pane(8))]),
        bind(&[Preflight, Panes, Verdict, Comparison, Help], "j/k", Some("scroll"), "Scroll by a line",
            &[(key('j'), A::Scroll(M::Down)), (key('k'), A::Scroll(M::Up)), (Plain(Down), A::Scroll(M::Down)), (Plain(Up), A::Scroll(M::Up))]),
        bind(&[Panes, Pause, Findings, Verdict, Comparison], "space/b", Some("page"), "Scroll by a page",
            &[(key(' '), A::Scroll(M::PageDown)), (key('b'), A::Scroll(M::PageUp)), (Plain(PageDown), A::Scroll(M::PageDown)), (Plain(PageUp), A::Scroll(M::PageUp))]),
        bind(RUN, "g/G", None, "To the top, or the end",
            &[(key('g'), A::Scroll(M::Top)), (key('G'), A::Scroll(M::End)), (Plain(Home), A::Scroll(M::Top)), (Plain(End), A::Scroll(M::End))]),
        bind(&[Panes, Verdict], "z", Some("zoom"), "Fill the screen with the pane", &[(key('z'), A::Zoom)]),
        bind(RUN, "←/→", Some("rounds"), "Earlier or later step",
            &[(Plain(Left), A::EarlierPage), (Plain(Right), A::LaterPage), (key('h'), A::EarlierPage), (key('l'), A::LaterPage)]),

        bind(&[ConfirmQuit], "y", Some("stop and quit"), "Stop the review and quit", &[(key('y'), A::Confirm), (Plain(Enter), A::Confirm)]),
        bind(&[ConfirmQuit], "n", Some("keep going"), "Keep going", &[(key('n'), A::Close), (Plain(Esc), A::Close)]),
        bind(&[Help], "esc", Some("close"), "Close the help", &[(Plain(Esc), A::Close), (key('?'), A::Close), (key('q'), A::Close)]),
        bind(RUN, "?", Some("help"), "Show the keys", &[(key('?'), A::Help)]),
        bind(&[Welcome, NoBackend, Menu, Preflight, Panes, Pause, Findings, Verdict, Comparison], "q", Some("quit"), "Quit; asks first while a role is working", &[(key('q'), A::Quit)]),
        bind(&[Filter, Entry], "ctrl-c", Some("quit"), "Quit", &[(Ctrl('c'), A::Interrupt)]),
        bind(&[Welcome, NoBackend, Menu, Preflight, Panes, Pause, Findings, Verdict, Evidence, Comparison, Editor, Help, ConfirmQuit], "ctrl-c", None,
            "Stop all spending at once, and quit", &[(Ctrl('c'), A::Interrupt)]),
    ]
};

pub(super) fn bindings(context: Context) -> impl Iterator<Item = &'static Binding> {
    BINDINGS.iter().filter(move |binding| binding.contexts.contains(&context))
}

/// The help screen's sections. Each binding is in the first that it belongs to.
pub(super) fn sections() -> [(&'static str, Vec<&'static Binding>); 4] {
    let only = |context, without: &[Context]| {
        bindings(context)
            .filter(|binding| !without.iter().any(|other| binding.contexts.contains(other)))
            .collect()
    };
    [
        ("Watching", only(Context::Panes, &[])),
        ("At the pause", only(Context::Pause, &[Context::Panes])),
        ("At the verdict", only(Context::Verdict, &[Context::Panes])),
        ("In the editor", only(Context::Editor, &[Context::Panes])),
    ]
}

/// `None` for the release of a key, which some terminals report too.
pub(super) fn input(context: Context, event: KeyEvent) -> Option<Input> {
    let pressed = match (event.code, event.modifiers - KeyModifiers::SHIFT) {
        (KeyCode::Char(c), KeyModifiers::CONTROL) => Some(Key::Ctrl(c)),
        (code, KeyModifiers::NONE) => Some(Key::Plain(code)),
        _ => None,
    };
    let bound = bindings(context).flat_map(|binding| binding.keys).find(|(key, _)| Some(*key) == pressed);
    (event.kind != KeyEventKind::Release)
        .then(|| bound.map_or(Input::Key(event), |(_, action)| Input::Action(*action)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings_at_once() {
        for context in BINDINGS.iter().flat_map(|binding| binding.contexts) {
            let keys: Vec<Key> =
                bindings(*context).flat_map(|binding| binding.keys).map(|(key, _)| *key).collect();
            assert!(keys.iter().enumerate().all(|(index, key)| !keys[..index].contains(key)), "{context:?}");
        }
    }

    #[test]
    fn a_press_and_its_release_give_one_action() {
        let event = |kind| KeyEvent::new_with_kind(KeyCode::Char('v'), KeyModifiers::NONE, kind);
        assert_eq!(input(Context::Pause, event(KeyEventKind::Press)), Some(Input::Action(Action::Veto)));
        assert_eq!(input(Context::Pause, event(KeyEventKind::Release)), None);
    }

    #[test]
    fn the_manual_lists_these_keys() {
        let manual = include_str!("../../docs/cockpit.md");
        for (title, bindings) in sections() {
            let rows: String = bindings
                .iter()
                .map(|binding| format!("| `{}` | {} |\n", binding.label, binding.help))
                .collect();
            let table = format!("| {title} | |\n|---|---|\n{rows}");
            assert!(manual.replace("\r\n", "\n").contains(&table), "docs/cockpit.md should have:\n{table}");
        }
    }
}
