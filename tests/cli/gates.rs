//! Gates, through the command line, a worker's shell and a phone.

use std::process::Command;

use andon_testkit::{Message, Telegram};
use rustix::process::Signal;
use serde_json::Value;

use crate::harness::{Andon, Server, assert_has, column};

const BLOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/blog");
const SPONSOR: i64 = 11;
const STAGES: [&str; 10] =
    ["brief", "angle", "research", "draft", "approve", "picture", "cover", "build", "merge", "publish"];

on_both_databases!(the_blog_example_takes_four_taps_and_nothing_starts_early_across_restarts);

/// A run of the blog example, with the mock as its bot.
struct Blog {
    server: Server,
    andon: Andon,
    telegram: Telegram,
    cards: Value,
}

impl Blog {
    fn start(board: fn(&str) -> Andon) -> Self {
        let telegram = Telegram::start();
        let settings = std::fs::read_to_string(format!("{BLOG}/andon.toml")).unwrap();
        let bot =
            format!("api_url = '{}'\ndiscover_ips = false\nowner_ids.sponsor = {SPONSOR}", telegram.url());
        let andon = board(&format!("{settings}\n[telegram]\n{bot}")).with("TELEGRAM_BOT_TOKEN", "42:secret");
        assert!(
            Command::new("cp")
                .args(["-R", &format!("{BLOG}/agents")])
                .arg(andon.home())
                .status()
                .unwrap()
                .success()
        );
        let run =
            andon.json(&["pipeline", "run", &format!("{BLOG}/post.toml"), "--set", "topic=human gates"]);
        Self { server: andon.serve(), andon, telegram, cards: run["cards"].clone() }
    }

    fn id(&self, stage: &str) -> &str {
        self.cards[stage].as_str().unwrap()
    }

    /// Waits for the gate's message, restarts Andon, and checks that nothing behind the gate has run.
    #[track_caller]
    fn at_gate(&mut self, stage: &str, words: &str) -> Message {
        self.andon.wait_for(self.id(stage), "blocked");
        let message = self.telegram.wait_for(|it| {
            it.text.contains(words)
                && it.text.contains("WAITING ON YOU")
                && !it.pinned
                && !it.buttons.is_empty()
        });
        // A person's mail goes out in order, so once this is answered, the gate's message is on record.
        let help = self.telegram.say(SPONSOR, "/help");
        self.telegram.wait_for(|it| it.id > help && it.text.contains("/status"));
        self.server.process.stop(Signal::TERM);
        self.andon.ok(&["dispatch"]);
        self.server = self.andon.serve();
        for behind in STAGES.iter().skip_while(|name| **name != stage).skip(1) {
            let shown = self.andon.show(self.id(behind));
            assert!(
                shown["card"]["status"] == "todo" && column(&shown["runs"], "outcome").is_empty(),
                "{shown}"
            );
        }
        message
    }

    fn tap(&mut self, stage: &str, message: &Message, button: &str) {
        self.telegram.tap(SPONSOR, message, button);
        self.andon.wait_for(self.id(stage), "done");
    }

    fn without_ids(&self, text: &str) -> String {
        let text = STAGES
            .iter()
            .fold(text.to_owned(), |text, stage| text.replace(self.id(stage), &format!("{stage:_<14}")));
        let varying = r"post-[0-9a-f]{6}|\b\d+[ms]( ?\d+s)?\b|just now|\d+ min\w*";
        regex::Regex::new(varying).unwrap().replace_all(&text, "…").into_owned()
    }
}

fn on_a_phone(message: &Message) -> String {
    let buttons = Vec::from_iter(message.buttons.iter().map(|button| format!("[{}]", button.label)));
    format!("{}\n{}", message.text, buttons.join(" "))
}

fn the_blog_example_takes_four_taps_and_nothing_starts_early_across_restarts(board: fn(&str) -> Andon) {
    let mut blog = Blog::start(board);
    let angle = blog.at_gate("angle", "Pick the angle");
    blog.tap("angle", &angle, "Where it went wrong");

    let first = blog.at_gate("approve", "Approve the post");
    let seen = [
        on_a_phone(&angle),
        on_a_phone(&first),
        blog.andon.ok(&["explain", blog.id("approve")]),
        blog.andon.ok(&["explain", blog.id("publish")]),
        blog.andon.ok(&["pipeline", "show", blog.id("draft")]),
    ];
    insta::assert_snapshot!("blog", blog.without_ids(&seen.join("\n\n----\n\n")));
    blog.telegram.wait_until_confirmed(blog.telegram.reply(SPONSOR, &first, "ok, but is it too long?"));
    assert_eq!(blog.andon.status(blog.id("approve")), "blocked");
    blog.telegram.wait_until_confirmed(blog.telegram.reply(SPONSOR, &first, "reject: end on the timer"));
    let second = blog.at_gate("approve", "Revised: end on the timer");
    blog.tap("approve", &second, "Approve");

    let cover = blog.at_gate("cover", "Approve the cover");
    blog.tap("cover", &cover, "Approve");
    let merge = blog.at_gate("merge", "Publish the post");
    blog.tap("merge", &merge, "Approve");
    blog.andon.wait_for(blog.id("publish"), "done");

    let sent = |method| {
        Vec::from_iter(blog.telegram.calls(method).into_iter().map(|call| call.args["caption"].clone()))
    };
    assert_eq!(sent("sendDocument"), ["brief.md", "draft.md", "draft.md", "post.html"]);
    assert_eq!(sent("sendPhoto"), ["cover.png"]);
    let runs = &blog.andon.show(blog.id("draft"))["runs"];
    assert_eq!(column(runs, "outcome"), ["review", "changes_requested", "review", "done", "review", "done"]);
    let page = blog.andon.home().join("workspaces").join(blog.id("publish")).join("site/index.html");
    let page = std::fs::read_to_string(page).unwrap();
    for part in ["<h1>Where it went wrong: human gates</h1>", "https://example.com/rows", "end on the timer"]
    {
        assert_has(&page, part);
    }
}

#[test]
fn a_worker_cannot_open_its_own_gate_from_its_shell_with_or_without_its_environment() {
    let andon = Andon::new("agents.scout.command = ['./scout.sh']");
    andon.script(
        "scout.sh",
        r#"gate=$(andon create "May I deploy?" --gate | grep -o 't_[0-9a-f]*' | head -n 1)
        andon link "$ANDON_CARD" --after "$gate"
        for verb in approve complete unblock done archive; do
            andon $verb "$gate" || echo refused
            env -i ANDON_HOME="$OUT/home" "$(command -v andon)" $verb "$gate" || echo refused
        done > "$OUT/tries"
        andon finish --done Deployed || andon block "It waits for the gate" --kind dependency"#,
    );
    let id = andon.create(&["Deploy", "--to", "scout"]);
    andon.ok(&["dispatch"]);
    assert_eq!(andon.wait_for_file("tries"), "refused\n".repeat(10));
    let shown = andon.show(&id);
    assert_eq!(
        (andon.status(&id), column(&shown["depends_on"], "status")),
        ("todo".into(), vec!["blocked".into()])
    );
}

#[test]
fn gates_and_reviews_are_decided_from_the_command_line_through_a_server() {
    let local = Andon::new("[agents.pen]\n[agents.sub]");
    let server = local.serve();
    let [owner, pen, sub] = ["sponsor", "pen", "sub"].map(|name| local.through(&server, &local.token(name)));
    let id = &owner.create(&["Draft", "--to", "pen", "--reviewer", "sub"]);
    let gate =
        &owner.create(&["Where?", "--gate", "--after", id, "--option", "Blog", "--reject-option", "Nowhere"]);
    let round = |verdict: &[&str]| {
        pen.ok(&["claim"]);
        pen.ok(&["request-review", id, "--summary", "Drafted"]);
        assert_has(&pen.refused(&["verdict", id, "pass"]), "worked on it");
        sub.ok(verdict);
    };
    round(&["request-changes", id, "No sources"]);
    round(&["verdict", id, "pass"]);
    assert_has(&pen.refused(&["approve", gate, "A"]), "it waits on sponsor");
    assert_has(&owner.refused(&["reject", gate]), "reason");
    assert_has(&owner.ok(&["reject", gate, "Too", "long"]), "goes back");
    round(&["verdict", id, "pass"]);
    assert_has(&owner.refused(&["approve", gate, "A", "--revision", "1"]), "now asks revision 2");
    assert_has(&owner.ok(&["approve", gate, "a"]), "A — Blog");

    let waived = &owner.create(&["Tweet it?", "--gate"]);
    owner.ok(&["waive", waived, "Agreed by phone"]);
    assert_eq!(owner.show(waived)["card"]["result"], "Waived by sponsor: Agreed by phone");
}
