//! The clocks of mirrored cards. The tests with the real Hermes are in `tests/cli/attach`.

use andon_core::authority::Credential;
use andon_core::card::BlockKind;
use andon_core::mirror::{Applied, BoardMirror, CardMirror};
use andon_core::run::Run;
use andon_store::MirrorSync;

use super::*;

const ID: &str = "t_0badcafe";
const BOARD: &str = "hermes-default";

impl<'a> Desk<'a> {
    fn watching(world: &'a World) -> Self {
        let (desk, store, root) = (Self::open(world), &world.store, "/hermes".to_owned());
        world.wait_for(store.attach(Credential::Local(None), root.clone(), false)).unwrap();
        let seen = BoardMirror { root, slug: "default".into(), dispatcher: true, ..BoardMirror::default() };
        world.wait_for(store.mirror_board(desk.term, req!(CreateBoard { slug: BOARD }), seen)).unwrap();
        desk
    }

    /// Hermes has just moved the card.
    fn sees(&mut self, status: Status, block: Option<BlockKind>, mirror: CardMirror) {
        self.pass();
        let now = self.world.now();
        let card = Card {
            id: ID.into(),
            title: "Rent a bucket".into(),
            status,
            status_since: now,
            block_kind: block,
            block_reason: Some("Gateway connection failed".into()),
            mirror: Some(Box::new(CardMirror { last_move: now.0, ..mirror })),
            ..Card::default()
        };
        let cards = vec![ImportedCard { card, ..ImportedCard::default() }];
        let sync = MirrorSync { cards, ..MirrorSync::default() };
        self.world.wait_for(self.world.store.mirror_cards(self.term, BOARD.into(), sync)).unwrap();
    }

    /// Whether an action was due, which Hermes has now carried out.
    fn writes_back(&mut self) -> bool {
        self.pass();
        let (world, store) = (self.world, &self.world.store);
        let due = world.wait_for(store.begin_write_back(self.term, BOARD.into())).unwrap();
        if !due.is_empty() {
            self.sees(Status::Ready, None, CardMirror::default());
            world
                .wait_for(store.end_write_back(self.term, vec![(ID.into(), Applied::Done { guard: None })]))
                .unwrap();
        }
        !due.is_empty()
    }
}

#[test]
fn a_question_in_hermes_joins_the_ladder_at_its_first_reminder() {
    on_both(|world| {
        let mut desk = Desk::watching(world);
        desk.sees(Status::Blocked, Some(BlockKind::NeedsInput), CardMirror::default());
        desk.run_for("2d");
        assert_eq!(desk.told("sponsor", ID), [0.5, 2.0, 8.0, 32.0]);
    });
}

#[test]
fn a_claim_that_dies_in_silence_is_reported_and_never_ended_here() {
    on_both(|world| {
        let mut desk = Desk::watching(world);
        let run = Run { lease_until: world.now() + Period::hours(1), ..Run::default() };
        desk.sees(Status::Running, None, CardMirror { run: Some(run), ..CardMirror::default() });
        desk.run_for("2d");
        assert_eq!(desk.told("sponsor", ID), [1.5, 25.5]);
        assert_eq!(
            (world.status(ID), world.reasons(ID)),
            (Status::Running, vec![ConditionKind::LeaseExpired])
        );
    });
}

#[test]
fn undos_resume_as_their_window_slides_but_never_for_a_final_park() {
    on_both(|world| {
        let mut desk = Desk::watching(world);
        let mut park = |park_is_final| {
            desk.run_for("1h");
            desk.sees(
                Status::Blocked,
                Some(BlockKind::Breaker),
                CardMirror { park_is_final, ..CardMirror::default() },
            );
            desk.writes_back()
        };
        assert_eq!([true, false, false, false].map(&mut park), [false, true, true, false]);
        desk.run_for("21h");
        assert_eq!((desk.writes_back(), incidents(world).len()), (false, 1));
        desk.run_for("1h");
        assert_eq!((desk.writes_back(), incidents(world).len()), (true, 0));
        assert_eq!(desk.texts("sponsor").iter().filter(|text| text.contains("undone 2 times")).count(), 1);
    });
}
