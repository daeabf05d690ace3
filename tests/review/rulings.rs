//! Only a critic's ruling resolves a finding, and only code adds up what a design costs.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::mock::{Job, Mock, Reply, Request};
use crate::support::test_env::{ANTHROPIC, TestEnv};

/// Runs a review whose answers are changed by `edit`. In it, C1 and E1 are against Proposal A, which wins.
pub(crate) fn reviewed(
    flags: &str,
    edit: impl Fn(&Request, &mut Value) + Send + Sync + 'static,
) -> (Mock, TestEnv) {
    let mock = Mock::start(move |request| Reply::edited(request, |answer| edit(request, answer)));
    let env = TestEnv::new(&mock);
    env.review(&format!("{ANTHROPIC} --no-repo {flags}")).exits(0);
    (mock, env)
}

/// The part of `decision` under `heading`, up to the next heading.
pub(crate) fn section<'a>(decision: &'a str, heading: &str) -> &'a str {
    assert_has(decision, &format!("# {heading}\n"));
    decision.split_once(&format!("# {heading}\n")).unwrap().1.split("\n#").next().unwrap()
}

fn set_each(answer: &mut Value, list: &str, field: &str, value: &str) {
    for item in answer.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
        item[field] = value.into();
    }
}

fn statuses(env: &TestEnv) -> Vec<Value> {
    env.run_json("round1/findings.json")
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["status"].clone())
        .collect()
}

#[test]
fn the_critics_read_each_defence_and_the_judges_read_each_ruling() {
    let (mock, _) = reviewed("", |_, _| {});
    let requests = mock.requests();
    let rebuttals: Vec<_> = requests.iter().filter(|request| request.job == Job::Rebuttal).collect();
    let (defences, rulings) = rebuttals.split_at(2);
    assert!(defences.iter().all(|request| request.contains("you wrote Proposal")));
    assert_eq!(rulings.len(), 4);
    assert!(rulings.iter().all(|request| request.contains("[Rebuttal.responses.1.response]")));
    assert!(rulings.iter().all(|request| !request.contains("[Rebuttal.rulings.")));
    let mut judges = requests.iter().filter(|request| request.job == Job::Judge);
    assert!(judges.all(|request| request.contains("The ruling (resolved): [Rebuttal.rulings.0.reason]")));
}

#[test]
fn no_finding_is_resolved_on_its_architects_word() {
    // The architect rules in its own favour, and the closing call says that every finding is answered.
    let certify = |request: &Request, answer: &mut Value| {
        set_each(answer, "responses", "stance", "mitigated");
        set_each(answer, "points", "status", "answered");
        if request.contains("you wrote Proposal") {
            answer["rulings"] = json!([{"finding": "C1", "reason": "Trust me.", "ruling": "resolved"}]);
        }
    };
    let (_, ring) = reviewed("--topology ring", certify);
    // A critic that answers in the shape of the first release has made no ruling.
    let (_, unruled) = reviewed("", move |request, answer| {
        certify(request, answer);
        if request.contains("you rule on") {
            *answer = json!({"responses": [], "objections": [], "presses": []});
        }
    });
    for env in [ring, unruled] {
        assert_eq!(statuses(&env), ["claimed"; 4]);
        let decision = env.decision();
        assert_has(
            section(&decision, "What is still open"),
            "(C1, blocker, a fix is claimed, and was not checked)",
        );
        assert!(!decision.contains("Trust me"));
    }
}

#[test]
fn the_stricter_of_two_rulings_stands() {
    for (critic, economist, status) in [
        ("resolved", "resolved", "resolved"),
        ("resolved", "partly", "partly resolved"),
        ("unresolved", "resolved", "unresolved"),
    ] {
        let (_, env) = reviewed("", move |request, answer| {
            let is_economist = request.call_key().1.starts_with("you are the economist");
            set_each(answer, "rulings", "ruling", if is_economist { economist } else { critic });
        });
        assert_eq!(statuses(&env), [status; 4]);
        assert_eq!(section(&env.decision(), "What is still open").contains("(C1,"), status != "resolved");
    }
}

#[test]
fn only_the_role_that_raised_a_finding_can_resolve_it() {
    let mock =
        Mock::start(|request| match request.call_key().1.starts_with("you are the critic. The findings") {
            true => Reply::error(400, "no"),
            false => Reply::edited(request, |answer| set_each(answer, "rulings", "ruling", "resolved")),
        });
    let env = TestEnv::new(&mock);
    env.review(ANTHROPIC).exits(0);
    assert_eq!(statuses(&env), ["conceded", "conceded", "resolved", "resolved"]);
}

#[test]
fn a_finding_that_got_no_defence_gets_no_ruling() {
    let (mock, env) = reviewed("", |_, answer| {
        if let Some(responses) = answer.get_mut("responses") {
            *responses = json!([]);
        }
    });
    assert_eq!((statuses(&env), mock.count(Job::Rebuttal)), (vec![json!("unanswered"); 4], 2));
}

fn cost(item: &str, quantity: f64, unit_price: f64, kind: &str) -> Value {
    // The model's own figure for the month is wrong, and must be ignored.
    json!({"item": item, "basis": "list", "quantity": quantity, "unit": "units", "unit_price_usd": unit_price, "kind": kind, "monthly_usd": 1})
}

/// The cents in each row of the design's table of running costs, and then in its total.
fn printed_cents(decision: &str) -> (Vec<i64>, i64) {
    let table =
        decision.split_once("| Running cost |").unwrap().1.lines().skip(2).take_while(|row| !row.is_empty());
    let cents =
        |row: &str| row.rsplit('$').next().unwrap().replace([',', '.', '*', '|', ' '], "").parse().unwrap();
    let mut rows: Vec<i64> = table.map(cents).collect();
    let total = rows.pop().unwrap();
    (rows, total)
}

#[test]
fn a_total_equals_its_lines_and_counts_only_accepted_fixes() {
    for (ruling, lines, infrastructure, check) in [
        ("resolved", vec![2453, 800, 150, 37_600], "$34.03", "$4.03 over the limit"),
        ("unresolved", vec![1226, 800, 37_600], "$20.26", "$9.74 under the limit"),
    ] {
        let (mock, env) = reviewed("--must 'Hosting costs at most $30 a month.'", move |request, answer| {
            if request.job == Job::ArchitectA {
                let infrastructure = [
                    cost("Host", 730.0, 0.0168, "infrastructure"),
                    cost("Disk", 100.0, 0.08, "infrastructure"),
                ];
                answer["running_costs"] =
                    infrastructure.into_iter().chain([cost("Care", 4.0, 94.0, "labour")]).collect();
            }
            if answer.pointer("/responses/0/finding") == Some(&json!("C1")) {
                set_each(answer, "responses", "stance", "mitigated");
                answer["responses"][0]["costs"] = json!([cost("Copies", 65.0, 0.023, "infrastructure")]);
                answer["responses"][1]["costs"] = json!([cost("host", 1460.0, 0.0168, "infrastructure")]);
            }
            set_each(answer, "rulings", "ruling", ruling);
        });
        let decision = env.decision();
        let (rows, total) = printed_cents(&decision);
        assert_eq!((rows.iter().sum::<i64>(), rows), (total, lines));
        let summary = format!(
            "An estimated ${}.{:02} a month: {infrastructure} of infrastructure and $376 of labour.",
            total / 100,
            total % 100
        );
        for format in ["md", "adr", "html"] {
            let export = env.run(&format!("export last --format {format} --out -")).exits(0).stdout;
            assert_has(&export, &summary);
            assert_has(&export, check);
        }
        let stored = env.run_json("round3/judgment.json")["running_costs"]["architect_a"]["total_usd"].take();
        assert_eq!(stored, total as f64 / 100.0);
        let told_judges = mock.requests().iter().any(|request| {
            request.job == Job::Judge && request.contains("$34.03 a month of infrastructure, OVER")
        });
        assert_eq!(told_judges, ruling == "resolved");
    }
}

#[test]
fn a_design_whose_only_cost_is_labour_says_what_the_work_is() {
    let (_mock, env) = reviewed("", |request, answer| {
        if request.job == Job::ArchitectA {
            answer["running_costs"] = json!([{
                "item": "Each adopter moves files", "basis": "A guess", "quantity": 0.25, "unit": "hour",
                "unit_price_usd": 94, "kind": "labour",
            }]);
        }
    });
    assert_has(
        section(&env.decision(), "What it costs"),
        r#"An estimated $23.50 a month of labour, for "Each adopter moves files". A guess."#,
    );
}

#[test]
fn answers_in_the_shapes_of_the_first_release_need_no_repair() {
    let (mock, env) = reviewed("", |request, answer| match request.job {
        Job::ArchitectA | Job::ArchitectB => {
            answer["running_costs"] = json!([{"item": "Host", "basis": "one", "monthly_usd": 37}]);
        }
        Job::Rebuttal if request.contains("you rule on") => {
            let press = json!({"finding": answer["rulings"][0]["finding"], "argument": "It bites.", "severity": "major"});
            *answer = json!({"responses": [], "objections": [], "presses": [press]});
        }
        Job::Rebuttal => {
            answer["presses"] = answer.as_object_mut().unwrap().remove("rulings").unwrap();
            for response in answer["responses"].as_array_mut().unwrap() {
                response.as_object_mut().unwrap().remove("costs");
            }
        }
        _ => {}
    });
    assert_eq!((mock.requests().len(), env.skip_messages()), (14, Vec::new()));
    assert_has(&env.decision(), "An estimated $37 a month.");
    assert_has(&env.decision(), "The critic: It bites.");
}
