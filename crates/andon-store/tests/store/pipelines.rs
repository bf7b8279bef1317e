//! Filing a pipeline.

use crate::harness::*;

const POST: &str = r#"name = "post"

[[stage]]
id = "approve"
title = "Publish?"
gate = true
after = "draft"

[[stage]]
id = "draft"
title = "Draft"
to = "scout"

[[stage]]
id = "publish"
title = "Publish"
after = ["approve"]
"#;

fn read(source: &str) -> RunPipeline {
    andon_core::pipeline::read(source, Default::default(), true).unwrap()
}

#[test]
fn a_pipeline_files_all_its_cards_or_none_and_a_refusal_names_the_line() {
    on_both(|world| {
        for (kind, last_line, fault) in [
            (NotFound, "to = 'scuot'", "line 18: stage \"publish\""),
            (NotFound, "reviewer = 'nobody'", "line 18: stage \"publish\""),
            (NotFound, "resources = 'gpu'", "line 18: stage \"publish\""),
            (Invalid, "outputs = '../post.md'", "line 14: stage \"publish\""),
        ] {
            assert_says(world.owner().refused(kind, read(&format!("{POST}{last_line}"))), fault);
        }
        let checked = read(&format!("{POST}check = 'true'"));
        assert_says(world.member("chief").refused(Forbidden, checked), "only a person");

        let before = world.database.dump();
        world.owner().ok(RunPipeline { dry_run: true, ..read(POST) });
        assert_eq!(world.database.dump(), before);
    });
}

#[test]
fn a_repeated_key_gives_the_same_run() {
    on_both(|world| {
        let keyed = RunPipeline { idempotency_key: Some("monday".into()), ..read(POST) };
        let (first, again) = (world.owner().ok(keyed.clone()), world.owner().ok(keyed));
        assert_eq!((&first.run, &first.cards), (&again.run, &again.cards));
        assert_eq!(world.owner().list(req!(ListCards { graph: first.run })).len(), 3);
        let statuses = ["draft", "approve", "publish"].map(|stage| world.status(&first.cards[stage]));
        assert_eq!(statuses, [Status::Ready, Status::Todo, Status::Todo]);
    });
}
