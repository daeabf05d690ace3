//! What the user can ask for, and where.

use crossterm::event::KeyEvent;
use ratatui::layout::Position;

use super::scroll::Motion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Open,
    PickBrief,
    WriteBrief,
    Compare,
    Demo,
    SetUp,
    Start,
    FitCaps,
    Tick,
    Play(Playback),
    Fork,
    Resume,
    Scroll(Motion),
    NextPane,
    PreviousPane,
    Pane(usize),
    Zoom,
    EarlierPage,
    LaterPage,
    Next,
    Previous,
    Search,
    NextMatch,
    PreviousMatch,
    Copy,
    Costs,
    Inspect,
    SideBySide,
    Evidence,
    StopRole,
    Retry,
    Veto,
    VetoWithReason,
    Edit,
    EditOutside,
    Add,
    Regrade,
    Undo,
    Continue,
    NextCriterion,
    PreviousCriterion,
    /// By so many points.
    Reweigh(i8),
    ResetWeights,
    Accept,
    Override,
    Export(Export),
    Build,
    Crew,
    StartRole,
    RestartRole,
    TakeOver,
    GiveTask,
    GiveUrgentTask,
    Ask,
    Approve,
    Reject,
    Save,
    SwitchTarget,
    OpenEditor,
    Confirm,
    Yes,
    No,
    /// Leaves something that is being typed in.
    Close,
    /// Leaves something that is being read.
    Dismiss,
    Theme,
    Mouse,
    Help,
    Quit,
    Suspend,
    Interrupt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Playback {
    Toggle,
    Back,
    Forward,
    PreviousRound,
    NextRound,
    Slower,
    Faster,
    StepBack,
    Step,
    Start,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Export {
    Record,
    Page,
}

impl Action {
    /// What `cockpit.toml` calls it, such as `scroll_page_down`.
    pub(super) fn name(self) -> String {
        let mut name = String::new();
        let camel = match self {
            Self::Pane(index) => return format!("pane_{}", index + 1),
            Self::Reweigh(points) => {
                return format!("weight_{}_{}", if points > 0 { "up" } else { "down" }, points.abs());
            }
            action => format!("{action:?}"),
        };
        for c in camel.chars().filter(char::is_ascii_alphabetic) {
            name.extend(
                (c.is_ascii_uppercase() && !name.is_empty())
                    .then_some('_')
                    .into_iter()
                    .chain([c.to_ascii_lowercase()]),
            );
        }
        name
    }
}

/// What is in front of the user.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Context {
    Anywhere,
    Runs,
    NoRuns,
    /// A brief being written.
    Draft,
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
    /// Over one of the four above, whose keys it may take.
    Replay,
    /// Text that fills the screen: the costs, a prompt, or both proposals.
    Sheet,
    Evidence,
    Comparison,
    /// The pages of the Crew screen.
    Roles,
    Tasks,
    Loops,
    Rulings,
    Feed,
    Editor,
    Help,
    Question,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Input {
    Action(Action),
    /// A key that is bound to nothing, for whatever is being typed in.
    Key(KeyEvent),
    Paste(String),
    Click(Position),
    Wheel(Position, Motion),
    /// The size or the theme has changed.
    Redraw,
}
