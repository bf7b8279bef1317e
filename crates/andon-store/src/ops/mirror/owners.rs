//! Hermes' cards have no owner of their own, so theirs follows the settings.

use andon_core::Result;

use crate::tx::Tx;

/// Gives each open mirrored card to its board's owner, unless a person has given it to someone.
pub(crate) fn follow_settings(tx: &Tx) -> Result<()> {
    let sql = r#"UPDATE cards SET owner = $1, version = version + 1
                 WHERE board_slug = $2 AND status IN ('triage', 'todo', 'scheduled', 'ready', 'running', 'blocked', 'review')
                 AND owner <> $1 AND NOT EXISTS (
                     SELECT 1 FROM events WHERE card_id = cards.id AND kind = 'edited' AND payload LIKE '%["owner"]%')"#;
    for (board, _) in super::mirrored(tx)? {
        tx.execute(sql, params![tx.settings.owner_of(&board.slug), board.slug])?;
    }
    Ok(())
}
