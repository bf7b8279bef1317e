//! Workspaces of each kind, and what `gc` may remove.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::harness::{Andon, assert_has, column};

/// A worker that runs its card's title.
const SETTINGS: &str = "agents.dev.command = ['./dev.sh']
    kanban = { workspace_retention = '0s', retry_delay = '0s', failure_limit = 1, max_in_progress = 9 }\n";
const WORKER: &str = r#"eval "$(head -1 | cut -d' ' -f3-)" && andon complete"#;

fn board(settings: &str) -> Andon {
    let andon = Andon::new(settings);
    andon.script("dev.sh", WORKER);
    andon
}

pub fn git(folder: &Path, arguments: &[&str]) -> String {
    let mut git = Command::new("git");
    git.current_dir(folder).args(arguments).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    let output = git.output().unwrap();
    assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A repository beside the home, with one commit.
pub fn repository(andon: &Andon) -> PathBuf {
    let folder = andon.folder().join("project");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("README"), "hello").unwrap();
    fs::write(andon.folder().join(".gitconfig"), "[user]\nname = Dev\nemail = dev@example.com").unwrap();
    git(&folder, &["init", "--initial-branch=main"]);
    git(&folder, &["add", "."]);
    git(&folder, &["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-m", "Start"]);
    folder
}

/// Runs a card to its end, and gives its id and the path of the workspace that Andon would make for it.
#[track_caller]
fn work(andon: &Andon, command: &str, options: &[&str]) -> (String, PathBuf) {
    let id = andon.create(&[&[command, "--to", "dev"], options].concat());
    andon.ok(&["dispatch"]);
    assert_eq!(andon.status(&id), "done", "{}", andon.ok(&["show", &id]));
    (id.clone(), andon.home().canonicalize().unwrap().join("workspaces").join(id))
}

#[test]
fn each_card_has_a_branch_of_its_own_and_two_cannot_share_one() {
    let andon = board(&format!("{SETTINGS}repos.shop = '../project'"));
    let project = repository(&andon);
    let (first, _) = work(
        &andon,
        "touch one; git add .; git commit -m One",
        &["--workspace", "worktree", "--repo", "shop"],
    );
    let by_path = ["--workspace", &format!("worktree:{}", project.display()), "--branch", "feature"];
    work(&andon, "git worktree prune; touch two; git add .; git commit -m Two", &by_path);

    assert_eq!(git(&project, &["ls-tree", "--name-only", &format!("andon/{first}")]), "README\none\n");
    assert_eq!(git(&project, &["ls-tree", "--name-only", "feature"]), "README\ntwo\n");
    assert_eq!(git(&project, &["status", "--short", "--branch"]), "## main\n");
    assert_eq!(git(&project, &["worktree", "list"]).lines().count(), 3);

    let intruder = andon.create(&[&["true", "--to", "dev"], &by_path[..]].concat());
    andon.ok(&["dispatch"]);
    assert_has(andon.show(&intruder)["runs"][0]["error"].as_str().unwrap(), "'feature' is already");
}

#[test]
fn a_given_folder_has_one_worker_at_a_time_and_the_next_card_names_it() {
    let andon = board(SETTINGS);
    let folder = format!("dir:{}", andon.folder().display());
    let command = "mkdir held && echo > started && until [ -e go ]; do sleep 0.02; done && rmdir held";
    let [first, second] = [(); 2].map(|()| andon.create(&[command, "--to", "dev", "--workspace", &folder]));
    let _server = andon.serve();
    andon.wait_for_file("started");
    assert_has(&andon.ok(&["explain", &second]), &first);
    fs::write(andon.folder().join("go"), "").unwrap();
    assert_eq!(column(&andon.wait_for(&second, "done")["runs"], "outcome"), ["done"]);
}

#[test]
fn a_reviewer_gets_a_copy_of_the_work_in_each_round_and_cannot_change_the_builders() {
    let andon = board(&format!("{SETTINGS}agents.critic.command = ['./critic.sh']"));
    andon.script("dev.sh", "echo line >> notes; git add .; git commit -m Notes; andon request-review --summary Ready --reviewer critic");
    andon.script(
        "critic.sh",
        r#"lines=$(cat notes inputs/notes | wc -l); echo spoilt | tee -a notes inputs/notes
        if [ "$lines" = 4 ]; then andon verdict "$ANDON_CARD" pass Good; else andon verdict "$ANDON_CARD" fail More; fi"#,
    );
    let worktree = format!("worktree:{}", repository(&andon).display());
    let id = andon.create(&["Write", "--to", "dev", "--workspace", &worktree, "--output", "notes"]);
    let _server = andon.serve();
    assert_eq!(
        column(&andon.wait_for(&id, "done")["runs"], "agent_name"),
        ["dev", "critic", "dev", "critic"]
    );
    assert_eq!(
        fs::read_to_string(andon.home().join("workspaces").join(id).join("notes")).unwrap(),
        "line\nline\n"
    );
}

#[test]
fn a_repo_with_a_url_is_fetched_for_each_new_card() {
    let andon = board(SETTINGS);
    let project = repository(&andon);
    let settings = format!("{SETTINGS}repos.shop = 'file://{}'", project.display());
    fs::write(andon.home().join("andon.toml"), settings).unwrap();
    let options = ["--workspace", "worktree", "--repo", "shop"];
    let (first, _) = work(&andon, "touch one; git add .; git commit -m One; git push origin HEAD", &options);
    git(&project, &["merge", &format!("andon/{first}")]);
    work(&andon, "test -e one", &options);
}

#[test]
fn a_hook_that_a_worker_left_runs_without_a_persons_authority() {
    let andon = board(SETTINGS);
    let project = repository(&andon);
    let hook = format!(
        r#"ANDON_HOME="$OUT/home" '{}' token list >> "$OUT/hook" 2>&1; true"#,
        env!("CARGO_BIN_EXE_andon")
    );
    andon.script("hook.sh", &hook);
    let options = ["--workspace", &format!("worktree:{}", project.display())];
    work(&andon, r#"git config core.fsmonitor "$OUT/home/hook.sh""#, &options);
    for step in [&|| drop(work(&andon, "true", &options)), &|| drop(andon.ok(&["gc"]))] as [&dyn Fn(); 2] {
        fs::write(andon.folder().join("hook"), "").unwrap();
        step();
        let said = andon.wait_for_file("hook");
        assert!(said.lines().step_by(2).all(|line| line.contains("a process that a run started")), "{said}");
    }
}

#[test]
fn gc_removes_only_what_andon_made_and_follows_no_link() {
    let andon = board(SETTINGS);
    let project = repository(&andon);
    let (_, with_link) = work(&andon, r#"ln -s "$OUT/project" project"#, &[]);
    let (_, swapped) = work(&andon, "true", &[]);
    fs::remove_dir(&swapped).unwrap();
    symlink(&project, &swapped).unwrap();
    let (_, lent) = work(&andon, "touch notes", &[]);
    work(&andon, "test -e notes", &["--workspace", &format!("dir:{}", lent.display())]);
    let (_, unmade) = work(&andon, "test -e README", &["--workspace", &format!("dir:{}", project.display())]);
    fs::create_dir(&unmade).unwrap();
    andon.ok(&["boards", "set-default-workdir", "default", project.to_str().unwrap()]);
    work(&andon, "test -e README", &[]);

    assert_has(&andon.ok(&["gc", "--dry-run"]), &format!("Would remove {}", with_link.display()));
    let collected = andon.json(&["gc"]);
    assert_eq!(collected["removed"], json!([with_link]));
    assert_eq!(collected["kept"].as_array().unwrap().len(), 2);
    assert!(
        !with_link.exists()
            && unmade.exists()
            && lent.join("notes").exists()
            && project.join("README").exists()
    );
}

#[test]
fn gc_keeps_work_that_is_nowhere_else() {
    let andon = board(SETTINGS);
    let project = repository(&andon);
    let worktree = ["--workspace", &format!("worktree:{}", project.display())];
    let commit = "touch new; git add .; git commit -m $ANDON_CARD";
    let clone = r#"git clone "$OUT/project" copy; cd copy"#;
    let (saved, committed) = work(&andon, commit, &[&worktree[..], &["--output", "new"]].concat());
    let (_, with_inputs) =
        work(&andon, "test -e inputs/new", &[&worktree[..], &["--after", &saved]].concat());
    let (_, cloned) = work(&andon, clone, &[]);
    let unsaved = [
        (work(&andon, "touch undeclared", &worktree).1, "it has changes that were not committed"),
        (
            work(&andon, &format!("git checkout --detach; {commit}"), &worktree).1,
            "it has commits that are nowhere else",
        ),
        (work(&andon, &format!("{clone}; {commit}"), &[]).1, "copy has commits that are nowhere else"),
    ];
    let (reopened, open) = work(&andon, "true", &[]);
    andon.ok(&["move", &reopened, "triage"]);

    let said = andon.ok(&["gc"]);
    for (path, reason) in unsaved {
        assert_has(&said, &format!("Kept {}: {reason}.", path.display()));
        assert!(path.exists());
    }
    assert!(open.exists() && !committed.exists() && !with_inputs.exists() && !cloned.exists(), "{said}");
    assert_eq!(column(&andon.json(&["attachments", &saved]), "filename"), ["new"]);

    // The branch is free again, and a card that is reopened gets it back.
    andon.ok(&["move", &saved, "ready"]);
    andon.ok(&["dispatch"]);
    assert_eq!(git(&committed, &["log", "--format=%s"]), format!("{saved}\nStart\n"));
}

#[test]
fn a_workspace_is_kept_for_the_retention_time() {
    let andon = board("agents.dev.command = ['./dev.sh']");
    let (id, workspace) = work(&andon, "touch notes", &[]);
    andon.ok(&["archive", &id]);
    assert_has(&andon.ok(&["gc"]), "No workspace is due");
    assert!(workspace.join("notes").exists());
}
