//! What `costs` and a server's total budget say after kills, copies, deletions and resumes.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::a2a_tasks::{BRIEF, brief, stalling_judges, start_server, wait_for_judges};
use crate::support::mock::{Job, Mock, Nanos, Reply, nanos};
use crate::support::server::{Server, request, send_params_v0_1};
use crate::support::test_env::{ANTHROPIC, TestEnv};
use crate::support::{assert_has, eventually, fixture};

fn costs(env: &TestEnv) -> Nanos {
    nanos(&serde_json::from_str::<Value>(&env.run("costs --json").exits(0).stdout).unwrap()["total_usd"])
}

fn copy_last_run(env: &TestEnv, to: &str) {
    fixture::copy_folder(&env.runs().pop().unwrap(), &env.path(to));
}

#[test]
fn requests_that_a_kill_left_open_count_as_a_resume_charges_them() {
    let mock = Mock::start(|request| Reply::greedy(request).stalling_if(true));
    let env = TestEnv::new(&mock);
    let mut child = env.spawn(&format!("run brief.md {ANTHROPIC} --no-repo"));
    eventually(|| "both proposals".into(), || (mock.requests().len() == 2).then_some(()));
    child.kill().unwrap();
    child.wait().unwrap();
    let reserved = costs(&env);
    assert!(reserved >= mock.bill() && reserved > 100_000_000, "{reserved}");
    let runs: Value = serde_json::from_str(&env.run("runs --json").stdout).unwrap();
    assert_eq!(nanos(&runs[0]["total_usd"]), reserved);

    // This copy never learns how its open requests ended.
    copy_last_run(&env, "runs/0 copy");
    let before = mock.bill();
    mock.set_script(Reply::answer);
    env.run(&format!("resume '{}'", env.runs().pop().unwrap().display())).exits(0);
    assert_eq!([costs(&env), env.bill()], [reserved + mock.bill() - before; 2]);
}

#[test]
fn each_call_counts_once_through_copies_that_are_resumed_apart_and_then_deleted() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    env.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    copy_last_run(&env, "runs/copy");
    assert_eq!(costs(&env), mock.bill());
    for run in env.runs() {
        env.run(&format!("resume '{}' {ANTHROPIC}", run.display())).exits(0);
        assert_eq!(costs(&env), mock.bill());
    }
    fs::remove_dir_all(env.path("runs")).unwrap();
    assert_eq!(costs(&env), mock.bill());
    assert_eq!(env.files_containing("Order service"), [env.path("brief.md")]);
}

#[test]
fn last_is_the_newest_run_whatever_the_folders_are_called() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    env.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    fs::rename(env.runs().pop().unwrap(), env.path("runs/payments-v1")).unwrap();
    env.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    env.run("resume last").exits(0);
    let runs: Value = serde_json::from_str(&env.run("runs --json").stdout).unwrap();
    assert_eq!([&runs[0]["status"], &runs[1]["status"]], ["completed", "paused"]);
    assert!(runs[1]["path"].as_str().unwrap().ends_with("payments-v1"));
}

#[cfg(unix)]
#[test]
fn a_special_file_in_a_run_folder_is_never_read_or_waited_for() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    env.review(&format!("{ANTHROPIC} --interactive")).exits(3);
    let make_pipe = |name: &str| {
        let _ = fs::remove_file(env.run_file(name));
        assert!(Command::new("mkfifo").arg(env.run_file(name)).status().unwrap().success());
    };
    ["usage.json", "round1/critic.json", ".writing"].into_iter().for_each(make_pipe);
    fs::remove_file(env.run_file("state.json")).unwrap();
    std::os::unix::fs::symlink("/dev/zero", env.run_file("state.json")).unwrap();
    assert_has(&env.run("runs").exits(0).stdout, "paused");
    assert_eq!(costs(&env), mock.bill());
    env.run("resume last").exits(0);
    assert_eq!(env.bill(), mock.bill());

    let log = fs::File::options().write(true).open(env.run_file("events.jsonl")).unwrap();
    log.set_len(1 << 36).unwrap();
    assert_has(&env.run("replay last").exits(2).stderr, "over 64 MiB");
    make_pipe("events.jsonl");
    env.run(&format!("replay '{}'", env.runs()[0].display())).exits(2);
}

/// What a caller is told is left of the total, when it asks for a review that does not fit.
fn refusal(server: &Server) -> String {
    server.expect_error("SendMessage", brief(), -32051)
}

#[test]
fn a_deleted_task_gives_back_what_it_held_but_not_what_it_spent() {
    let (mock, env, server) = start_server(Reply::answer, "--total-budget 2.5 --interactive");
    server.call("SendMessage", brief());
    assert_has(&refusal(&server), "$0.53 is left");
    fs::remove_dir_all(env.runs().pop().unwrap()).unwrap();
    let spent = mock.bill();
    server.call("SendMessage", brief());
    assert!(spent > 20_000_000);
    assert_left(&server, 530_000_000 - spent);
}

/// A refusal gives the amount to the cent.
#[track_caller]
fn assert_left(server: &Server, expected: Nanos) {
    let message = refusal(server);
    let left: f64 = message.split('$').nth(2).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(nanos(&left.into()).abs_diff(expected) <= 10_000_000, "{message}, and not {expected}");
}

#[test]
fn a_task_that_is_killed_and_then_deleted_counts_as_costs_counts_it() {
    let (mock, env, mut server) = start_server(stalling_judges, "--total-budget 2");
    server.call("tasks/send", send_params_v0_1("t", BRIEF));
    wait_for_judges(&mock);
    server.kill();
    let spent = costs(&env);
    fs::remove_dir_all(env.runs().pop().unwrap()).unwrap();

    assert!((mock.bill()..1_500_000_000).contains(&spent));
    assert_left(&Server::start(&env, &format!("{ANTHROPIC} --total-budget 2")), 2_000_000_000 - spent);
    assert_eq!(fs::read_dir(env.path("runs/.tasks/running")).unwrap().count(), 0);
}

#[test]
fn a_copy_of_a_task_adds_to_the_total_only_what_it_spends_itself() {
    let (mock, env, server) = start_server(Reply::answer, "--total-budget 2 --interactive");
    server.stream("tasks/sendSubscribe", send_params_v0_1("t", BRIEF));
    copy_last_run(&env, "runs/copy");
    server.stream("tasks/sendSubscribe", send_params_v0_1("t", "continue"));
    assert_has(&env.run("resume runs/copy").exits(0).stderr, "Its budget is now");
    assert_left(&server, 2_000_000_000 - mock.bill());
}

#[test]
fn a_new_task_stops_if_its_caller_leaves_before_anyone_has_its_id() {
    let (mock, env, server) = start_server(|request| Reply::answer(request).stalling_if(true), "");
    let send_and_leave = |requests: usize| {
        let body = request("SendMessage", brief()).to_string();
        let mut caller = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        let head = "POST /a2a HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json";
        write!(caller, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        eventually(|| "the architects".into(), || (mock.requests().len() >= requests).then_some(()));
        caller
    };
    let known = send_and_leave(2);
    server.call("ListTasks", json!({}));
    drop(known);
    drop(send_and_leave(4));

    let has_stopped = || env.run("runs").exits(0).stdout.contains("canceled");
    eventually(|| "the stop".into(), || has_stopped().then_some(()));
    let states = || {
        let tasks = server.call("ListTasks", json!({}));
        [0, 1].map(|row| tasks["tasks"][row]["status"]["state"].clone())
    };
    let expected = ["TASK_STATE_INPUT_REQUIRED", "TASK_STATE_WORKING"];
    eventually(|| format!("{:?}", states()), || (states() == expected).then_some(()));
    assert_eq!(mock.requests().len(), 4);
}

#[test]
fn a_task_that_the_command_resumes_stays_within_the_total_and_is_counted_in_it() {
    let (mock, env, mut server) = start_server(Reply::greedy, "--total-budget 2 --interactive");
    server.stream("tasks/sendSubscribe", send_params_v0_1("t", BRIEF));
    server.kill();
    let output = env.run("resume last --budget 50 --cap judge=5 --cap rebuttal=0.1");
    assert_has(&output.stderr, "Its budget is now $2.00");
    assert!((1_000_000_000..=2_000_000_000).contains(&mock.bill()), "{}", mock.bill());

    let registry = fs::read_to_string(env.path("runs/.tasks/register.jsonl")).unwrap();
    let record: Value = serde_json::from_str(registry.lines().last().unwrap()).unwrap();
    assert_eq!((nanos(&record["usd"]), &record["settled"]), (mock.bill(), &true.into()));
}

#[test]
fn an_mcp_client_that_leaves_while_it_waits_stops_the_review_and_can_still_read_the_answer() {
    let mock = Mock::start(|request| Reply::answer(request).stalling_if(request.job == Job::Critic));
    let env = TestEnv::new(&mock);
    let mut server = env.command(&format!("mcp {ANTHROPIC}")).stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()).lines());
    let mut reply = || serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap();
    let mut send = |id: u8, method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .unwrap();
    };
    let client = json!({"name": "test", "version": "1"});
    send(1, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    reply();
    send(2, "tools/call", json!({"name": "start_review", "arguments": {"brief": "x".repeat(5 << 20)}}));
    assert_eq!(reply()["error"]["code"], -32600);
    send(3, "tools/call", json!({"name": "start_review", "arguments": {"brief": BRIEF}}));
    let id = reply()["result"]["structuredContent"]["id"].take();
    eventually(|| "the critic".into(), || (mock.count(Job::Critic) == 1).then_some(()));
    send(4, "tools/call", json!({"name": "get_review", "arguments": {"id": id, "wait_seconds": 50}}));
    drop(input);

    assert_eq!(reply()["result"]["structuredContent"]["stage"], "interrupted");
    assert!(server.wait().unwrap().success());
    assert_eq!(
        (env.run_json("state.json")["status"].take(), mock.count(Job::Rebuttal)),
        ("canceled".into(), 0)
    );
}

#[test]
fn a_folder_that_has_lost_its_log_is_not_listed_as_a_run() {
    let env = TestEnv::without_backends();
    env.run("demo").exits(0);
    let listed = || serde_json::from_str::<Vec<Value>>(&env.run("runs --json").exits(0).stdout).unwrap();
    let folder = listed()[0]["path"].as_str().unwrap().to_owned();
    fs::remove_file(format!("{folder}/events.jsonl")).unwrap();
    assert!(listed().is_empty());
}
