//! Every screen, drawn from a run of the demo through the real engine.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use ratatui::backend::TestBackend;
use ratatui::{Frame, Terminal};
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::checklist::Checklist;
use super::keymap::{Action, Input};
use super::scroll::Scroll;
use super::theme::Theme;
use super::view;
use super::wizard::Wizard;
use crate::backend::{Demo, DemoRepo, Pace};
use crate::budget::Usd;
use crate::config::{BackendState, Host, Layer, Offer, Settings};
use crate::engine::Engine;
use crate::report;
use crate::review::{Intervention, Step};
use crate::run::{CallEvent, Channel, Command, Event, Fold, Hold, Plan, Record, RunState, SkipReason};
use crate::store::RunFolder;

const THEME: Theme = Theme::TERMINAL;

fn plan(repo: &Path) -> Plan {
    Plan { pause: true, ..Settings::from_flags(&Host::default(), Layer::default()).demo_plan(repo).unwrap() }
}

/// The demo's events, with its second finding vetoed at the pause.
async fn recording() -> Vec<Event> {
    let (repo, runs) = (DemoRepo::unpack().unwrap(), tempfile::tempdir().unwrap());
    let plan = plan(repo.path());
    let resources = Settings::demo_resources(&plan, Demo::new(&plan.aliases, Pace::Instant)).unwrap();
    let (folder, journal) = RunFolder::create(runs.path(), plan).unwrap();
    let engine = Engine::new(folder, journal, resources, CancellationToken::new());
    let (handle, mut events) = (engine.handle(), Vec::new());
    let (mut run, running) = (handle.follow().unwrap(), tokio::spawn(engine.run()));
    while run.has_more().await {
        let event = run.advance().unwrap().unwrap().event;
        if event == Event::Paused {
            handle
                .send(Command::Intervene(Intervention::Veto {
                    finding: "C2".parse().unwrap(),
                    reason: "We have the slack.".into(),
                }))
                .unwrap();
            handle.send(Command::Continue).unwrap();
        }
        events.push(event);
    }
    running.await.unwrap().unwrap();
    events
}

struct Moment {
    state: RunState,
    app: App,
}

impl Moment {
    fn after(events: impl IntoIterator<Item = Event>) -> Self {
        let mut records = events.into_iter().map(|event| Record { seq: 1, at: Timestamp::UNIX_EPOCH, event });
        let (mut state, mut app) =
            (RunState::begin(&records.next().unwrap()).unwrap(), App::new(Path::new("runs/1")));
        for record in records {
            state.apply(&record);
            app.observe(&state, &record);
        }
        Self { state, app }
    }

    /// Half-way through the answers of `step`. Its first `finished` calls are whole.
    fn during(events: &[Event], step: Step, finished: usize) -> Self {
        let calls = Self::after(events.to_vec()).state.calls;
        let in_step: Vec<_> =
            calls.iter().filter(|call| call.task.step() == step).map(|call| call.id).collect();
        let last = events
            .iter()
            .rposition(|event| event.call().is_some_and(|call| in_step.contains(&call)))
            .unwrap();
        let mut cut = Vec::new();
        Self::after(events[..=last].iter().cloned().filter_map(|mut event| {
            let is_over = event.call().is_some_and(|call| cut.contains(&call));
            if let Event::Call(CallEvent::Streamed { call, channel: Channel::Answer, text }) = &mut event
                && in_step[finished..].contains(call)
            {
                text.truncate(text.floor_char_boundary(text.len() / 2));
                cut.push(*call);
            }
            (!is_over).then_some(event)
        }))
    }

    fn then(mut self, action: Action) -> Self {
        self.app.handle(&self.state, Input::Action(action));
        self
    }

    fn into_screen(mut self) -> Screen {
        let now = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(12);
        Box::new(move |frame| view::run(frame, &THEME, &self.state, &mut self.app, now))
    }
}

type Screen = Box<dyn FnMut(&mut Frame<'_>)>;

fn preflight(plan: Plan) -> Screen {
    Box::new(move |frame| view::preflight(frame, &THEME, &plan, &[], &mut Checklist::of(&plan)))
}

/// Setup, after so many `answers` with the default.
fn setup(ready: &[(&str, Hold)], answers: usize) -> Screen {
    let settings = Settings::from_flags(&Host::default(), Layer::default());
    let mut wizard =
        Wizard::new(settings.backend_names(), settings.current_choices(), Path::new("config.toml"), None);
    for name in settings.backend_names() {
        let found = ready.iter().find(|(backend, _)| *backend == name).map(|&(_, hold)| hold);
        let hold = found.unwrap_or(Hold::Hard);
        let offer = |model: &str, price| Offer { backend: name.clone(), model: model.into(), price, hold };
        let offers = vec![offer("large-2", Some(Demo::price())), offer("preview-3", None)];
        wizard.learn(BackendState {
            name,
            hold,
            models: found.map(|_| offers).ok_or("is not set up".into()),
        });
    }
    (0..answers).for_each(|_| drop(wizard.handle(Input::Action(Action::Confirm))));
    Box::new(move |frame| view::setup(frame, &THEME, &mut wizard))
}

async fn screens() -> Vec<(&'static str, Screen)> {
    let events = recording().await;
    let paused = || Moment::after(events.iter().take_while(|event| **event != Event::Continued).cloned());
    let ended = || Moment::after(events.clone());
    let compared = report::compare([&paused().state, &ended().state]);
    let failing = events.iter().take_while(|event| **event != Event::Paused).map(|event| match event {
        Event::Answered { call, .. } if call.0 == 3 => {
            let skip = SkipReason::Failed.because("demo answered 401: bad key. Check the key, then resume.");
            CallEvent::Skipped { call: *call, skip }.into()
        }
        event => event.clone(),
    });
    let real = Plan { scripted: false, ..plan(Path::new("/home/me/shop")) };
    let runs = [
        ("proposals", Moment::during(&events, Step::Proposals, 0)),
        ("zoomed", Moment::during(&events, Step::Proposals, 0).then(Action::Zoom)),
        ("critiques", Moment::during(&events, Step::Critiques, 0)),
        ("skipped", Moment::after(failing)),
        ("pause", paused()),
        ("editor", paused().then(Action::Edit)),
        ("new_finding", paused().then(Action::Add)),
        ("help", paused().then(Action::Help)),
        ("rebuttals", Moment::during(&events, Step::Rebuttals, 1)),
        ("quitting", Moment::during(&events, Step::Rebuttals, 1).then(Action::Quit)),
        ("judging", Moment::during(&events, Step::Judgment, 2)),
        ("verdict", ended()),
        ("verdict_zoomed", ended().then(Action::Zoom)),
        ("evidence", paused().then(Action::Evidence).then(Action::Next)),
        ("override", ended().then(Action::Override)),
        (
            "what_if",
            (0..12)
                .fold((0..4).fold(ended(), |moment, _| moment.then(Action::NextCriterion)), |moment, _| {
                    moment.then(Action::Reweigh(10))
                }),
        ),
    ];
    let ready = [("claude", Hold::Soft), ("openai", Hold::Hard)];
    let others: [(_, Screen); _] = [
        ("welcome", Box::new(|frame| view::welcome(frame, &THEME))),
        ("no_backend", setup(&[], 0)),
        ("setup_backends", setup(&ready, 0)),
        ("setup_model", setup(&ready, 1)),
        ("setup_topology", setup(&ready, 2)),
        ("setup_judges", setup(&ready, 3)),
        ("setup_budget", setup(&ready, 4)),
        ("setup_finish", setup(&ready, 5)),
        ("setup_brief", setup(&ready, 6)),
        (
            "comparison",
            Box::new(move |frame| {
                view::comparison(
                    frame,
                    &THEME,
                    &["one".into(), "two".into()],
                    &compared,
                    &mut Scroll::default(),
                )
            }),
        ),
        ("preflight", preflight(real.clone())),
        ("misfit", preflight(Plan { budget: Usd::cents(5), ..real })),
    ];
    runs.into_iter().map(|(name, moment)| (name, moment.into_screen())).chain(others).collect()
}

fn draw(screen: &mut Screen, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    terminal.draw(screen).unwrap();
    if width == 0 { String::new() } else { terminal.backend().to_string() }
}

#[tokio::test]
async fn every_screen_matches_its_snapshot() {
    for (name, mut screen) in screens().await {
        let sizes = format!("{}\n{}", draw(&mut screen, 80, 24), draw(&mut screen, 160, 45));
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, sizes);
        });
    }
}

#[tokio::test]
async fn every_screen_survives_any_size_and_comes_back_the_same() {
    for (name, mut screen) in screens().await {
        let before = draw(&mut screen, 80, 24);
        for (width, height) in
            [(0, 0), (1, 60), (200, 1), (39, 9), (40, 10), (41, 60), (76, 11), (130, 13), (200, 60)]
        {
            draw(&mut screen, width, height);
        }
        // The text area scrolls to keep its cursor in view.
        assert!(name == "editor" || draw(&mut screen, 80, 24) == before, "{name}");
    }
}
