//! How each provider's stream is parsed and billed, including streams that are cut or report no usage.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::mock::{Job, Mock, Reply, Request, StreamEnd, nanos};
use crate::support::test_env::{ANTHROPIC, CHAT, CommandOutput, OLLAMA, OPENAI, TestEnv};
use crate::support::{assert_has, eventually};

const NO_FINDINGS: &str = r#"{"findings": []}"#;

fn events(events: &[Value]) -> Reply {
    Reply::bytes(events.iter().map(|event| format!("data: {event}\r\n\r\n")).collect::<String>())
}

/// Runs a short review in which `critic` scripts the critic's replies.
fn with_critic(flags: &str, critic: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (TestEnv, Mock) {
    let mock = Mock::start(
        move |request| if request.job == Job::Critic { critic(request) } else { Reply::answer(request) },
    );
    let env = TestEnv::new(&mock);
    env.review(&format!("{flags} --topology ring --judges 2"));
    (env, mock)
}

fn tokens(call: &Value) -> [u64; 4] {
    ["input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens"]
        .map(|key| call[key].as_u64().unwrap())
}

#[test]
fn anthropic_usage_is_cumulative_and_is_not_added_up() {
    let usage = |output: u64| json!({"input_tokens": 2, "cache_creation_input_tokens": 47_119, "output_tokens": output});
    let (env, _) = with_critic(ANTHROPIC, move |_| {
        events(&[
            json!({"type": "message_start", "message": {"usage": usage(4)}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": NO_FINDINGS}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage(64)}),
            json!({"type": "message_stop"}),
        ])
    });
    assert_eq!(tokens(&env.call("critic")), [47_121, 0, 47_119, 64]);
    // That is 2 input tokens at $2 a million, 47,119 cache writes at $2.50, and 64 output tokens at $10.
    assert_eq!(env.call("critic")["usd"], 0.118_441_5);
}

#[test]
fn openai_counts_cached_tokens_inside_the_input_and_each_is_billed_once() {
    for (read, written, usd) in [(0, 18_011, 0.045_133_5), (18_000, 11, 0.001_933_5)] {
        let details = json!({"cached_tokens": read, "cache_write_tokens": written});
        let usage = json!({"input_tokens": 18_014, "input_tokens_details": details, "output_tokens": 10});
        let (env, _) = with_critic(OPENAI, move |_| {
            events(&[
                json!({"type": "response.output_text.delta", "delta": NO_FINDINGS}),
                json!({"type": "response.completed", "response": {"usage": usage}}),
            ])
        });
        assert_eq!(tokens(&env.call("critic")), [18_014, read, written, 10]);
        assert_eq!(env.call("critic")["usd"], usd);
    }
}

#[test]
fn a_stream_that_is_cut_fails_and_is_charged_all_that_it_reserved() {
    for flags in [ANTHROPIC, OPENAI, CHAT] {
        let (env, _) = with_critic(flags, |request| Reply::answer(request).ending(StreamEnd::Cut));
        let critic = env.call("critic");
        let reserved = env.events("reserved").into_iter().filter(|event| event["call"] == 2);
        assert_eq!(nanos(&critic["usd"]), reserved.map(|event| nanos(&event["usd"])).sum::<u64>(), "{flags}");
        assert_eq!((&critic["status"], &critic["estimated"]), (&json!("skipped"), &json!(true)));
        assert_has(&env.skip_messages()[0], "closed the stream before the reply was finished");
        assert_has(&env.decision(), "(estimated)");
    }
}

#[test]
fn an_answer_without_usage_is_kept_and_charged_an_estimate() {
    for flags in [ANTHROPIC, OPENAI, CHAT] {
        let (env, mock) =
            with_critic(flags, |request| Reply::answer(request).ending(StreamEnd::WithoutUsage));
        let critic = env.call("critic");
        assert_eq!((&critic["status"], &critic["estimated"]), (&json!("answered"), &json!(true)), "{flags}");
        assert!(env.bill() > mock.bill());
    }
}

#[test]
fn an_answer_cut_short_is_no_success_and_is_billed_from_its_usage() {
    for flags in [ANTHROPIC, OPENAI, CHAT] {
        let (env, mock) =
            with_critic(flags, |request| Reply::answer(request).ending(StreamEnd::AtOutputLimit));
        assert_has(&env.skip_messages()[0], "cut short");
        assert_eq!(env.call("critic")["estimated"], false);
        assert_eq!(env.bill(), mock.bill(), "{flags}");
    }
}

#[test]
fn deepseek_gets_the_limit_that_it_honours_and_an_overrun_is_reported() {
    let mock = Mock::start(|request| match request.job {
        Job::Critic => Reply::answer(request).ignoring_output_limit(request.max_output + 76),
        _ => Reply::answer(request),
    });
    let env = TestEnv::new(&mock);
    let config = std::fs::read_to_string(env.path("lab.toml")).unwrap();
    env.write("lab.toml", config.replace("kind =", "server = 'deepseek'\nkind ="));
    env.review(CHAT).exits(0);

    let limited = |request: &Request| {
        request.body["max_tokens"].is_u64() && request.body["max_completion_tokens"].is_null()
    };
    assert!(mock.requests().iter().all(limited));
    assert_has(&env.decision(), "lab ignored its output limit");
    assert_eq!(env.bill(), mock.bill());
}

#[test]
fn a_backend_that_bills_more_than_was_reserved_is_not_used_again() {
    let mock = Mock::start(|request| Reply::answer(request).ignoring_output_limit(30_000));
    let env = TestEnv::new(&mock);
    env.review(CHAT).exits(1);

    assert!(mock.requests().iter().all(|request| request.job <= Job::ArchitectB));
    assert_has(&env.decision(), "was not used again");
    assert_eq!(env.bill(), mock.bill());
}

#[test]
fn a_stream_that_runs_past_its_limit_is_cut_near_it_and_its_backend_is_not_used_again() {
    for flags in [ANTHROPIC, OPENAI, CHAT] {
        let (env, mock) =
            with_critic(flags, |_| Reply::text("word ".repeat(100_000)).ignoring_output_limit(100_000));
        let limit = mock.requests().iter().find(|request| request.job == Job::Critic).unwrap().max_output;
        let streamed = env.events("streamed");
        let words: usize =
            streamed.iter().map(|event| event["text"].as_str().unwrap().matches("word").count()).sum();

        assert!((limit..limit * 11 / 10).contains(&(words as u64)), "{words} against {limit}");
        assert!(tokens(&env.call("critic"))[3] >= words as u64);
        assert_eq!((mock.count(Job::Critic), mock.count(Job::Rebuttal), mock.count(Job::Judge)), (1, 0, 0));
        assert_has(&env.decision(), "was not used again");
    }
}

#[test]
fn a_busy_error_in_a_stream_is_waited_out_and_costs_at_most_its_input() {
    let routed = "--config lab.toml --backend openrouter --model lab-1";
    for flags in [ANTHROPIC, OPENAI, CHAT, routed] {
        let is_first = AtomicBool::new(true);
        let (env, mock) = with_critic(flags, move |request| {
            if is_first.swap(false, Ordering::Relaxed) { Reply::busy() } else { Reply::answer(request) }
        });
        let settled = env.events("settled").into_iter().find(|event| event["call"] == 2).unwrap();

        assert_eq!((env.skip_messages().len(), mock.count(Job::Critic)), (0, 2), "{flags}");
        assert_eq!((&settled["usage"]["output"], nanos(&settled["usd"]) == 0), (&json!(0), flags == routed));
        assert!(env.bill() >= mock.bill());
    }
}

#[test]
fn a_refusal_by_the_model_gives_its_reason_and_is_billed_only_if_anthropic_bills_it() {
    for (category, usd) in [("cyber", 0.0), ("bio", 0.002)] {
        let details = json!({"category": category, "explanation": "It looks like an attack."});
        let (env, _) = with_critic(ANTHROPIC, move |_| {
            events(&[
                json!({"type": "message_start", "message": {"usage": {"input_tokens": 1_000}}}),
                json!({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}, "usage": {"output_tokens": 0}}),
                json!({"type": "message_stop"}),
            ])
        });
        assert_has(&env.skip_messages()[0], "refused to answer. It looks like an attack.");
        assert_eq!(env.call("critic")["usd"], usd);
    }
}

#[test]
fn a_stream_of_empty_events_is_idle() {
    let mock = Mock::start(|request| match request.job {
        Job::Critic => {
            Reply::bytes("data: {\"choices\": [{\"delta\": {\"content\": \"\"}}]}\n\n".repeat(9_000))
                .paced(20)
        }
        _ => Reply::answer(request),
    });
    let env = TestEnv::new(&mock);
    env.prepend_to_lab_config("[backends.llama-cpp]\nidle_timeout = 0.2");
    env.review(&format!("{CHAT} --critic llama-cpp --model-critic any --topology ring")).exits(0);
    // On a busy machine, the mock itself may fall silent for that long.
    let message = &env.skip_messages()[0];
    assert!(
        message.contains("open for 1 s without writing") || message.contains("sent nothing"),
        "{message}"
    );
}

#[cfg(unix)]
#[test]
fn a_reply_that_arrives_while_the_process_is_suspended_is_kept() {
    use nix::sys::signal::{Signal, kill};

    let mock = Mock::start(|request| match request.job {
        Job::Critic => Reply::answer(request).after_reading(Duration::from_millis(500)),
        _ => Reply::answer(request),
    });
    let env = TestEnv::new(&mock);
    env.write(env.user_config(), "idle_timeout = 4");
    let child = env.spawn(&format!("run brief.md {CHAT} --topology ring"));
    let process = nix::unistd::Pid::from_raw(child.id().try_into().unwrap());
    eventually(|| "the critic's request".into(), || (mock.count(Job::Critic) > 0).then_some(()));
    kill(process, Signal::SIGSTOP).unwrap();
    std::thread::sleep(Duration::from_secs(5));
    kill(process, Signal::SIGCONT).unwrap();

    CommandOutput::wait_for(child).exits(0);
    assert_eq!((mock.count(Job::Critic), env.bill()), (1, mock.bill()));
}

#[test]
fn a_tool_call_with_no_pieces_takes_the_arguments_that_it_started_with() {
    for (input, result) in
        [(json!({}), "missing field `pattern`"), (json!({"pattern": "part3.rs"}), "src/part3.rs")]
    {
        let (_, mock) = with_critic(
            &format!("{ANTHROPIC} --policy-critic agentic --cap critic=0.5"),
            move |request| {
                if !request.tool_results.is_empty() {
                    return Reply::answer(request);
                }
                let block = json!({"type": "tool_use", "id": "t1", "name": "glob", "input": input});
                events(&[
                    json!({"type": "message_start", "message": {"usage": {"input_tokens": 9}}}),
                    json!({"type": "content_block_start", "index": 0, "content_block": block}),
                    json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": ""}}),
                    json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 9}}),
                ])
            },
        );
        assert_has(
            &mock.requests().into_iter().flat_map(|request| request.tool_results).collect::<String>(),
            result,
        );
    }
}

#[test]
fn chat_tool_calls_that_share_an_index_or_come_in_pieces_are_told_apart() {
    let piece = |call: Value| json!({"choices": [{"delta": {"tool_calls": [call]}}]});
    let (env, _) = with_critic(&format!("{CHAT} --policy-critic agentic --cap critic=0.5"), move |request| {
        if !request.tool_results.is_empty() {
            return Reply::answer(request);
        }
        events(&[
            piece(json!({"index": 0, "id": "a", "function": {"name": "glob", "arguments": "{\"patt"}})),
            piece(json!({"index": 0, "function": {"arguments": "ern\": \"*.md\"}"}})),
            piece(
                json!({"index": 0, "id": "b", "function": {"name": "grep", "arguments": "{\"pattern\": \"x\"}"}}),
            ),
            json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": {"prompt_tokens": 9_000, "completion_tokens": 9}}),
        ])
    });
    let used: Vec<_> = env.events("tool_used").into_iter().map(|mut event| event["summary"].take()).collect();
    assert_eq!(used, ["glob *.md", "grep x"]);
}

#[test]
fn ollama_is_given_a_window_and_a_dropped_prompt_is_flagged() {
    let (env, mock) = with_critic(OLLAMA, |request| {
        let half = request.input_tokens / 2;
        Reply::bytes(
            json!({"message": {"content": NO_FINDINGS}, "done": true, "prompt_eval_count": half, "eval_count": 5}),
        )
    });
    for request in mock.requests() {
        assert!(
            request.body["options"]["num_ctx"].as_u64().unwrap() > request.input_tokens + request.max_output
        );
        assert_eq!(request.body["truncate"], false);
    }
    assert_eq!(env.events("warned").len(), 1);
    assert_has(&env.decision(), "may have dropped part of it");
}

#[test]
fn a_fast_stream_that_pauses_has_all_its_text_in_the_log() {
    let text: String = (0..120).map(|number| format!("{number:03} ")).collect();
    let reply = Reply::text(format!("{text}}}")).tokens_per_event(1).paced(5).ending(StreamEnd::Stall);
    let mock = Mock::start(
        move |request| if request.job == Job::Critic { reply.clone() } else { Reply::answer(request) },
    );
    let env = TestEnv::new(&mock);
    let mut review = env.spawn(&format!("run brief.md {CHAT} --no-repo"));
    eventually(|| "the critic's request".into(), || (mock.count(Job::Critic) > 0).then_some(()));
    let logged = || {
        let calls = env.events("call_opened");
        let critic = &calls.iter().find(|call| call["task"]["by"] == "critic").unwrap()["call"];
        let pieces = env.events("streamed").into_iter().filter(|piece| piece["call"] == *critic);
        pieces.map(|piece| piece["text"].as_str().unwrap().to_owned()).collect::<String>()
    };
    eventually(logged, || (logged() == text).then_some(()));
    review.kill().unwrap();
    review.wait().unwrap();
}
