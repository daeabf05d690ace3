//! Tests that a replay shows the same states as the live run, and keeps time correctly.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use super::*;
use crate::tui::input::action::Playback;
use crate::tui::screens::run::player::Player;

fn player(records: &[Record<RunEvent>]) -> Player {
    let (early, late) = records.split_at(records.len().div_ceil(2));
    let mut player = Player::new(RunState::begin(&records[0]).unwrap(), early.to_vec());
    player.extend(late.to_vec());
    player
}

#[tokio::test]
async fn seeking_to_any_event_by_any_path_gives_the_state_that_the_live_run_had() {
    let Recording { records, live_states, engine_states } = Recording::make().await;
    assert!(records.len() > 8 && live_states.len() == records.len());
    assert_eq!(engine_states.last().unwrap().0, records.len());

    let mut replay = player(&records);
    for events in (1..=records.len()).chain((1..=records.len()).rev()) {
        replay.seek(events);
        assert!(*replay.state() == live_states[events - 1], "after {events} events");
    }
    for (events, engine_state) in &engine_states {
        replay.seek(*events);
        // The engine drops most of each transcript from its own state, to save memory.
        let mut state = replay.state().clone();
        for call in &mut state.calls {
            call.shorten_transcript();
        }
        assert!(state == *engine_state, "after {events} events");
    }

    let moves = [
        Playback::Back,
        Playback::NextRound,
        Playback::PreviousRound,
        Playback::Step,
        Playback::StepBack,
        Playback::End,
    ];
    let path = prop::collection::vec(
        (prop::sample::select(moves.to_vec()), 1..=records.len(), 1..=records.len()),
        1..6,
    );
    let config = ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let outcome = TestRunner::new(config).run(&path, |path| {
        let mut replay = player(&records);
        for (playback, first, events) in path {
            replay.apply(playback);
            replay.seek(first);
            prop_assert!(*replay.state() == live_states[first - 1]);
            // Seeking must also agree with a player whose log ends at that event.
            replay.seek(events);
            prop_assert!(replay.state() == player(&records[..events]).state());
        }
        Ok(())
    });
    outcome.unwrap();
}

#[tokio::test]
async fn a_long_wait_is_shortened_and_speed_scales_time() {
    let mut records = Recording::make().await.records;
    for (record, index) in records.iter_mut().zip(0..) {
        record.at = Timestamp::UNIX_EPOCH
            + SignedDuration::from_millis(100 * index + if index > 4 { 3_600_000 } else { 0 });
    }
    let mut replay = player(&records[..11]);
    assert_eq!(replay.length(), Duration::from_millis(9 * 100 + 2_000));
    for playback in [Playback::Toggle, Playback::Faster, Playback::Faster] {
        replay.apply(playback);
    }
    replay.advance(Duration::from_millis(75));
    assert_eq!(replay.state().updated_at, records[3].at);
    replay.advance(Duration::from_secs(1));
    assert!(replay.is_at_end() && !replay.is_playing);
    for (playback, limit) in [(Playback::Faster, 32.0), (Playback::Slower, 0.5)] {
        for _ in 0..9 {
            replay.apply(playback);
        }
        assert_eq!(replay.speed(), limit);
    }
}
