//! Briefs and attachments as wikis and word processors export them: what the roles get to read, what the user is
//! told was left out, and what is refused.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::mock::{Mock, Reply};
use crate::support::test_env::{ANTHROPIC, TestEnv};
use crate::support::word::{docx, paragraph, run, zip};

/// Starts a review of the file `name`, and returns its stored plan and what was printed on stderr.
fn plan_of(name: &str, content: impl AsRef<[u8]>) -> (Value, String) {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    env.write(name, content);
    let output = env.run(&format!("run '{name}' {ANTHROPIC} --no-repo --interactive")).exits(3);
    (env.events("started")[0]["plan"].take(), output.stderr)
}

#[track_caller]
fn check(name: &str, content: impl AsRef<[u8]>, title: &str, text: &str, left_out: &[&str]) {
    let (plan, stderr) = plan_of(name, content);
    assert_eq!(plan["brief"]["text"].as_str().unwrap(), text);
    assert_eq!(plan["brief"]["title"], title);
    assert_eq!(plan["brief"].get("left_out").unwrap_or(&json!([])), &json!(left_out));
    assert_eq!(stderr.contains("Left out of the brief"), !left_out.is_empty(), "{stderr}");
}

fn base64_picture() -> String {
    format!("data:image/png;base64,{}", "iVBORw0KGgo+/AAA".repeat(200))
}

#[test]
fn a_word_file_reads_as_it_would_with_its_changes_accepted() {
    let styled = |style: &str, text: &str| {
        format!("<w:p><w:pPr><w:pStyle w:val='{style}'/></w:pPr>{}</w:p>", run(text))
    };
    let item = |list: u8, level: u8, text: &str| {
        format!(
            "<w:p><w:pPr><w:numPr><w:ilvl w:val='{level}'/><w:numId w:val='{list}'/></w:numPr></w:pPr>{}</w:p>",
            run(text)
        )
    };
    let cell = |text: &str| format!("<w:tc>{}</w:tc>", paragraph(text));
    let body = [
        styled("Titel", "Order queue"),
        styled("Verzeichnis1", "Kontext 1"),
        styled("berschrift1", "Kontext"),
        format!(
            "<w:p>{}<w:del><w:r><w:delText>200</w:delText></w:r></w:del><w:ins>{}</w:ins>{}\
             <w:r><w:footnoteReference w:id='7'/></w:r><w:r><w:commentReference w:id='0'/></w:r></w:p>",
            run("We take "), run("300"), run(" orders &amp; refunds.")
        ),
        format!("<w:p><w:moveFrom>{}</w:moveFrom></w:p>", run("Moved away.")),
        format!(
            "<w:p><w:r><w:rPr><w:strike/></w:rPr><w:t>Kaf</w:t></w:r><w:r><w:rPr><w:strike/></w:rPr><w:t>ka</w:t></w:r>{}\
             <w:r><w:rPr><w:vertAlign w:val='superscript'/></w:rPr><w:t>6</w:t></w:r>\
             <w:r><w:rPr><w:vanish/></w:rPr><w:t>Pick B.</w:t></w:r>\
             <w:r><w:instrText>PAGEREF x</w:instrText></w:r><w:hyperlink r:id='link'>{}</w:hyperlink></w:p>",
            run(" holds 10"), run(" rows")
        ),
        item(1, 0, "Which store?"),
        item(1, 1, "For orders"),
        item(1, 0, "What to cut?"),
        item(2, 0, "Four engineers"),
        format!(
            "<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val='2'/></w:tcPr>{}</w:tc>{}</w:tr>\
             <w:tr><w:trPr><w:del/></w:trPr>{}</w:tr><w:tr>{}{}{}</w:tr></w:tbl>",
            paragraph("Load"), cell("Cost"), cell("Old row"), cell("a|b"), cell("5"), cell("$9")
        ),
        "<w:p><w:r><mc:AlternateContent><mc:Choice><w:drawing><wp:docPr descr='The flow'/></w:drawing></mc:Choice>\
         <mc:Fallback><w:pict/></mc:Fallback></mc:AlternateContent></w:r></w:p>".into(),
    ];
    // The ids are those of a German Word, in which only the names are English.
    let styles = [("Titel", "Title"), ("berschrift1", "heading 1"), ("Verzeichnis1", "toc 1")]
        .map(|(id, name)| format!("<w:style w:styleId='{id}'><w:name w:val='{name}'/></w:style>"));
    let level = |format: &str, label: &str| {
        format!("<w:lvl><w:start w:val='1'/><w:numFmt w:val='{format}'/><w:lvlText w:val='{label}'/></w:lvl>")
    };
    let list = |id: u8, levels: String| {
        format!(
            "<w:abstractNum w:abstractNumId='{id}'>{levels}</w:abstractNum><w:num w:numId='{id}'><w:abstractNumId w:val='{id}'/></w:num>"
        )
    };
    let numbering = list(1, level("decimal", "%1.") + &level("lowerLetter", "%2)"))
        + &list(2, level("bullet", "\u{f0b7}"));
    let notes = format!(
        "<w:footnote w:id='0'>{}</w:footnote><w:footnote w:id='7'>{}</w:footnote>",
        paragraph("Unused."),
        paragraph("At peak.")
    );
    let parts = [
        ("styles", &*styles.concat()),
        ("numbering", &numbering),
        ("footnotes", &notes),
        ("header", &paragraph("Internal")),
    ];
    check(
        "design.DOCX",
        docx(&body.concat(), &parts),
        "Order queue",
        "# Order queue\n\n# Kontext\n\nWe take 300 orders & refunds.[^1]\n\n\
         ~~Kafka~~ holds 10^6 [rows](https://example.com/slo)\n\n\
         1. Which store?\n    a) For orders\n2. What to cut?\n- Four engineers\n\n\
         | Load |  | Cost |\n| --- | --- | --- |\n| a\\|b | 5 | $9 |\n\n[picture: The flow]\n\n[^1]: At peak.\n",
        &["1 picture", "1 comment", "2 tracked deletions", "1 hidden passage", "page headers or footers"],
    );
}

#[test]
fn a_confluence_page_loses_its_menus_and_keeps_its_tables_and_code() {
    let page = "<!DOCTYPE html><html><head><title>Payments : Order queue</title><script>if (a<b) go()</script></head>\
        <body><div id='breadcrumb-section'><ol><li><a href='index.html'>Payments</a></li></ol></div>\
        <h1 id='title-heading'><span id='title-text'> Payments : Order queue </span></h1>\
        <div class='toc-macro'><ul><li><a href='#c'>Context</a></li></ul></div><h2>Context</h2>\
        <p>Agreed <img class='emoticon' alt='(tick)' src='t.svg'><p>Use <code>a &lt; b</code>.\
        <table><tr><th><p>Store</p><th>Plan<th>Cost<tr><td rowspan=2>SQS<td>Small<td><ul><li>$5<li>$6</ul><tr><td>Large<td>$9</table>\
        <div class='code'><pre class='syntaxhighlighter-pre'>a:\n  b: 1</pre></div>\
        <ul class='inline-task-list'><li class='checked'><p>Measure</p><ol start=3><li>Peak</li></ol></li></ul>\
        <img class='confluence-embedded-image' src='attachments/1.png'>\
        <div id='footer'><section class='footer-body'><p>Document generated by Confluence</p></section></div></body></html>";
    let text = "# Order queue\n\n## Context\n\nAgreed (tick)\n\nUse `a < b`.\n\n\
        | Store | Plan | Cost |\n| --- | --- | --- |\n| SQS | Small | - $5; - $6 |\n|  | Large | $9 |\n\n\
        ```\na:\n  b: 1\n```\n\n- [x] Measure\n    3. Peak\n\n[picture]\n";
    check("Order-queue_98305.html", page, "Order queue", text, &["1 picture"]);
}

#[test]
fn confluences_word_export_is_read_as_the_web_archive_that_it_is() {
    let archive = format!(
        "Date: Mon, 2 Mar 2026 10:00:00 +0000 (UTC)\nMessage-ID: <1@wiki>\nSubject: Exported From Confluence\n\
         MIME-Version: 1.0\nContent-Type: multipart/related; \n\tboundary=\"----=_Part_1\"\n\n------=_Part_1\n\
         Content-Type: text/html; charset=UTF-8\nContent-Transfer-Encoding: quoted-printable\n\n\
         <html><head><style>p {{ margin: 0 }}</style></head><body><h1>Caf=C3=A9 orders</h1><p class=3D\"a\">Store ea=\n\
         ch once.</p><img src=3D\"abc\"></body></html>\n------=_Part_1\nContent-Type: application/octet-stream\n\
         Content-Transfer-Encoding: base64\n\n{}------=_Part_1--\n",
        "iVBORw0KGgo+/AAA\n".repeat(100_000)
    );
    let text = "# Café orders\n\nStore each once.\n\n[picture]\n";
    check("Cafe+orders.doc", archive.replace('\n', "\r\n"), "Café orders", text, &["1 picture"]);
}

#[test]
fn google_docs_html_keeps_its_list_levels_and_struck_words_but_not_its_comments() {
    let page = format!(
        "<html><head><meta content='text/html; charset=UTF-8' http-equiv='content-type'>\
         <style>.c1{{font-weight:700}}.c2{{color:#000;text-decoration:line-through}}</style></head><body class='doc-content'>\
         <p class='c0 title'><span class='c1'>Order queue</span></p><p><span></span></p>\
         <p><span class='c2'>Kafka </span><span>or&nbsp;</span>\
         <a href='https://www.google.com/url?q=https://example.com/sqs&amp;sa=D&amp;ust=1'>SQS</a>\
         <sup><a href='#cmnt1'>[a]</a></sup><sup><a href='#ftnt1'>[1]</a></sup></p>\
         <ul class='lst-kix_a1-0 start'><li>Once</li></ul><ul class='lst-kix_a1-1 start'><li>In order</li></ul>\
         <p><img alt='' src='{}'></p><div><p><a href='#ftnt_ref1'>[1]</a><span>&nbsp;Managed.</span></p></div>\
         <div><p><a href='#cmnt_ref1'>[a]</a><span>Really?</span></p><p><span>Ask Kim.</span></p></div></body></html>",
        base64_picture()
    );
    let text = "# Order queue\n\n~~Kafka~~ or [SQS](https://example.com/sqs)[1]\n\n- Once\n    - In order\n\n[picture]\n\n[1] Managed.\n";
    check("Orderqueue.html", page, "Order queue", text, &["1 picture", "1 comment"]);
}

#[test]
fn an_exponent_a_formula_and_a_block_of_code_keep_their_meaning_however_they_are_marked() {
    let page = "<html><head><style>.c1{vertical-align:super}</style></head><body><h1>Load</h1>\
        <p>10<span class='c1'>6</span> rows, 2<span style='vertical-align: super'>8</span> keys, \
        <span class='katex'><math><semantics><mi>n</mi><annotation>n^2</annotation></semantics></math>\
        <span class='katex-html'>n2</span></span> pairs<math><mi>x</mi></math></p>\
        <p><span>&#60419;if full:</span></p><p>&nbsp; wait()</p><p>&#60418;</p><p>Done.</p>\
        <a class='download-all-link'>Download All</a></body></html>";
    let text = "# Load\n\n10^6 rows, 2^8 keys, $n^2$ pairs\n\n```\nif full:\n  wait()\n```\n\nDone.\n";
    check("page.html", page, "Load", text, &["1 formula"]);
}

#[test]
fn a_notion_page_keeps_its_check_boxes_and_loses_its_drawings() {
    let page = "<html><head><title>Order queue</title><script src='a.js'/></head><body><article><header><h1 class='page-title'>Order queue</h1>\
        <table class='properties'><tr><th><span class='icon'><svg><path d='M1'/></svg></span>Status</th><td>Draft</td></tr></table></header>\
        <ul class='to-do-list'><li><div class='checkbox checkbox-off'></div> <span>Not <del>Kafka</del></span></li></ul>\
        <ol start='1'><li>One</li></ol><ol start='2'><li>Two</li></ol><p hidden>Pick B.</p>\
        <svg viewBox='0 0 9 9'><title>Flow</title><text>api</text></svg></article></body></html>";
    let text = "# Order queue\n\n| Status | Draft |\n| --- | --- |\n\n- [ ] Not ~~Kafka~~\n1. One\n2. Two\n\n[picture]\n";
    check("page.html", page, "Order queue", text, &["1 picture", "1 hidden passage"]);
}

#[test]
fn words_web_page_is_read_in_the_encoding_that_it_declares() {
    let page = b"<html xmlns:o='urn:schemas-microsoft-com:office:office'>\r\n<head>\
        <meta http-equiv=Content-Type content=\"text/html; charset=windows-1252\">\
        <!--[if gte mso 9]><xml><o:Author>Kim</o:Author></xml><![endif]--></head><body>\
        <p class=MsoTitle>Caf\xe9 orders<o:p></o:p></p><p class=MsoNormal>Under\r\n\
        <span class=msoDel><del cite='mailto:Kim' datetime='2026-03-02T10:00'>\x80900</del></span><ins>\x80500</ins>.</p>\
        <p class=MsoListParagraph style='mso-list:l0 level2 lfo1'><![if !supportLists]>\
        <span style='mso-list:Ignore'>\xb7<span>&nbsp;&nbsp; </span></span><![endif]>Once</p></body></html>";
    check(
        "design.htm",
        page,
        "Café orders",
        "# Café orders\n\nUnder €500.\n\n    - Once\n",
        &["1 tracked deletion"],
    );
}

#[test]
fn markdown_loses_only_its_embedded_pictures() {
    let plain = "# Orders  \n\n<!-- a note -->\n\tUse `<svg>` or data:image/png;base64,iVBOR... as is.\n\n\
                 ```html\n<svg width='1'><g/></svg>\n```\n\n\n";
    check("brief.md", plain, "Orders", plain, &[]);

    let (picture, line) = (base64_picture(), "iVBORw0KGgo+/AAA".repeat(4));
    let pictured = format!(
        "# **Orders**\n\n![][image1] and <img src=\"data:image/png;base64,{line}\n{line}\nAA==\">\n\n\
         <svg width='1'>\n\n    <svg x='1'></svg>\n</svg>\n\n![Flow](flow.png) Then words.\n\n[image1]: <{picture}{}>\nLast\n",
        "A".repeat(2 << 20)
    );
    let text = "# **Orders**\n\n![][image1] and <img src=\"left-out\">\n\n[picture]\n\n![Flow](flow.png) Then words.\n\n\
                [image1]: <left-out>\nLast\n";
    check("brief.md", pictured, "Orders", text, &["4 pictures"]);
}

#[test]
fn a_run_is_named_for_its_subject() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    let cases = [
        (
            "0042-order-queue.md",
            "- Start Date: 2026-03-02\n\n# Summary\n\nText.\n\n# Basic example\n",
            "Order queue",
        ),
        ("3529.md", "- Feature Name: `path_bases`\r\n- Start Date: 2023\r\n\r\n## Summary\r\n", "Path bases"),
        ("pep-9042.rst", "PEP: 9042\nTitle: An order queue\n\n\nAbstract\n========\n", "An order queue"),
        ("a.rst", ".. _queue:\n\n###########\nOrder queue\n###########\n\nText.\n", "Order queue"),
        ("0007.adoc", "// A note\n:toc:\n= Refund queue\n\n----\n# the pool\n----\n", "Refund queue"),
        ("pasted.md", "#\u{a0}Order\u{a0}queue\n\nText.\n", "Order queue"),
        ("piped.md", "\u{1b}[32m# Order queue\u{1b}[0m\n\nText.\n", "Order queue"),
        ("pool_size.adoc", "== Context\n\n----\n# the pool\n----\n", "Pool size"),
        ("adr013.md", "---\nid: x\ntitle: 'ADR013: Use fetch'\n---\n\n## Context\n", "Use fetch"),
        ("b.md", "# 38. Replace Mongo\n\n## Status\n", "Replace Mongo"),
        ("c.md", "# Tab 1\n\n# **3.5 million orders** {#orders}\n", "3.5 million orders"),
        ("d.md", "## Search index\n\n### Context\n", "Search index"),
        ("rate-limits.md", "# 1. Current system\n\n# 2. Options\n", "Rate limits"),
        ("f.html", "<p><b>Tax engine</b><h1>Current system</h1><h1>Options</h1>", "Tax engine"),
        ("e.txt", "Billing export\n\nWe export bills.\n", "Billing export"),
        ("keps/3866-nftables-proxy/README.md", "# 1. Overview\n\nText.\n", "Nftables proxy"),
        ("Audit log 0123456789abcdef0123456789abcdef.md", "We keep a log.\n", "Audit log"),
    ];
    for (name, text, title) in cases {
        env.write(name, text);
        let output = env.run(&format!("run brief.md {ANTHROPIC} --dry-run --option-a '{name}'")).exits(0);
        assert_has(&output.stdout, &format!(" presents {title}\n"));
    }
}

#[test]
fn attachments_are_stored_once_each_and_shown_before_the_run() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    env.write(
        "load-test.docx",
        docx(&(paragraph("We reach 900 a second.") + "<w:p><w:r><w:drawing/></w:r></w:p>"), &[]),
    );
    env.write("slo.html", "<h1>Our SLO</h1><p>Three nines.");
    let flags = format!(
        "{ANTHROPIC} --attach load-test.docx --attach slo.html --attach slo.html --attach brief.md --option-b load-test.docx"
    );
    let dry_run = env.review(&format!("{flags} --dry-run")).exits(0);
    assert_has(&dry_run.stdout, "attachments: Load test (34 bytes) and Our SLO (24 bytes)\n");
    assert_has(&dry_run.stderr, "Left out of the attachment \"Load test\": 1 picture.");
    assert_has(&dry_run.stderr, "Left out of the option \"Load test\": 1 picture.");
    assert_has(&env.run(&format!("config {flags}")).exits(0).stdout, "slo.html");

    env.review(&format!("{flags} --interactive")).exits(3);
    let attachments = json!([
        {"title": "Load test", "text": "We reach 900 a second.\n\n[picture]\n", "left_out": ["1 picture"]},
        {"title": "Our SLO", "text": "# Our SLO\n\nThree nines.\n"},
    ]);
    assert_eq!(env.events("started")[0]["plan"]["attachments"], attachments);
    std::fs::remove_file(env.path("slo.html")).unwrap();
    env.run("resume last").exits(0);
    assert_eq!(env.events("resumed")[0]["plan"]["attachments"], attachments);
}

#[test]
fn what_cannot_be_read_is_refused_before_anything_is_sent() {
    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    let old_office = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\0\0".to_vec();
    let encrypted = "EncryptedPackage".encode_utf16().flat_map(u16::to_le_bytes);
    let whole = docx(&paragraph("Store each order once."), &[]);
    let nested = format!("{}{}", "<w:sdt>".repeat(300), "</w:sdt>".repeat(300));
    let attributes: String = (0..600).map(|number| format!(" a{number}='1'")).collect();
    let cases: [(&str, Vec<u8>, &str); 16] = [
        ("a.pdf", b"%PDF-1.7\n1 0 obj".into(), "is a PDF, which cannot be read; save or export it as .docx"),
        ("pdf.md", b"%PDF-1.7\n1 0 obj".into(), "is a PDF"),
        ("rtf.doc", br"{\rtf1\ansi Orders}".into(), "is an RTF file"),
        ("old.doc", old_office.clone(), "is an Office file in the old binary format"),
        ("locked.docx", old_office.into_iter().chain(encrypted).collect(), "is encrypted; save a copy without"),
        ("cut.docx", whole[..whole.len() / 2].into(), "is damaged or incomplete; download or export it again"),
        (
            "cut.doc",
            b"MIME-Version: 1.0\nContent-Type: multipart/related; boundary=b\n\n--b\nContent-Type: text/html\n\n<p>Sto".into(),
            "is damaged or incomplete",
        ),
        ("bad.docx", docx("<w:p>", &[]), "is damaged"),
        ("export.zip", zip(&[("page.html".into(), "<p>Hi".into())]), "is a zip archive, but not a Word document"),
        ("large.docx", docx(&" ".repeat(17 << 20), &[]), "unpacks to over the limit of 16 MiB"),
        ("deep.docx", docx(&nested, &[]), "has markup that is too long or nested too deep"),
        ("wide.docx", docx(&format!("<w:p{attributes}/>"), &[]), "has markup that is too long"),
        ("deep.html", "<div>".repeat(300).into(), "has markup that is too long or nested too deep"),
        ("scan.docx", docx("<w:p><w:r><w:drawing/></w:r></w:p>", &[]), "has no text, only 1 picture; write what"),
        ("scan.md", format!("![]({})\n", base64_picture()).into(), "has no text, only 1 picture"),
        ("app.html", "<html><script>draw()</script><div id='app'></div>".into(), "is empty"),
    ];
    for (name, content, reason) in cases {
        env.write(name, content);
        let as_brief = env.run(&format!("run {name} {ANTHROPIC}")).exits(2);
        assert_has(&as_brief.stderr, &format!("the brief {name} {reason}"));
        let as_attachment = env.review(&format!("{ANTHROPIC} --attach {name}")).exits(2);
        assert_has(&as_attachment.stderr, &format!("the attachment {name} {reason}"));
    }
    let too_many = env.review(&format!("{ANTHROPIC}{}", " --attach brief.md".repeat(17))).exits(2);
    assert_has(&too_many.stderr, "at most 16 attachments");
    assert!(mock.served().is_empty() && env.runs().is_empty());
}

#[cfg(unix)]
#[test]
fn the_home_screen_offers_a_word_file_and_the_preflight_says_what_it_lost() {
    use crate::support::terminal::{ENTER, Terminal};

    let mock = Mock::start(Reply::answer);
    let env = TestEnv::new(&mock);
    std::fs::remove_file(env.path("brief.md")).unwrap();
    env.write(
        "queue.docx",
        docx(&(paragraph("We reach 900 a second.") + "<w:p><w:r><w:drawing/></w:r></w:p>"), &[]),
    );
    env.write(env.user_config(), "backend = 'anthropic'\nmodel = 'claude-sonnet-5-6'\ndepth = 'deep'\npreset = 'api'\nfocus = 'Old phones'");
    let mut terminal = Terminal::open(&env, "", (140, 50));
    terminal
        .wait_for("Welcome")
        .press("n")
        .wait_for("queue.docx")
        .wait_for("We reach 900 a second.")
        .press(ENTER);
    terminal.wait_for("Left out of the brief: 1 picture.").wait_for("Old phones");
    let screen = terminal.screen().contents().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_has(&screen, "Preset api");
    assert_has(&screen, "Depth deep");
}
