## Why a card is not running

why-ask = Waits for { $owner } to answer: { $need }
why-runs-spent = It has used all { $runs } of its runs.
why-breaker = Stopped after repeated failures. { $reason }
why-hold = On hold ({ $kind }). { $reason }
why-unreleased = It came without its links, so what it waits for is unknown. Link it, or let it start.
why-triage = In triage until { $owner } accepts it as work.
why-review = In review until { $owner } completes it or sends it back.
why-scheduled = Scheduled for { $at }. { $note }
why-parked = Put aside with no date, until { $owner } brings it back. { $note }
why-parent = Waits for { $id } “{ $title }”.
why-behind = Waits for { $id } “{ $title }”. { $reason }
why-running = { $agent } is working on it.
why-cancelled-parent = It needs { $id } “{ $title }”, which was archived unfinished. Go on without it, link a replacement, or archive this card too.
why-unassigned = It has no assignee, and no lane starts it unasked.
why-unfit = Its assignee can't take it: { $agent } { $lack }.
why-paused = Its assignee, { $agent }, is paused.
why-no-lane = No lane is running for { $agent }, and it has not asked for work lately.
why-retry = Its last run failed. The next starts at { $at }.
why-stopping = The worker of its last run is still being stopped.
why-fleet-full = All { $slots } slots are taken (kanban.max_in_progress). Higher priority goes first, then older cards.
why-agent-full = { $agent } is at its limit of { $slots } at a time. Higher priority goes first, then older cards.
why-workdir-held = Its folder is in use by { $id }.
why-queued = Ready for { $agent } to claim.
why-lease-expired = Its lease ran out at { $at }.
why-suspended = The board { $board } is { $status }, so it starts no new runs.
why-board-archived = The board { $board } is archived, so it starts no new runs.
why-no-coordinator = No coordinator is running, so nothing acts on deadlines.

## The ask that the board opens when a card has used its runs

runs-spent-need = Allow more runs, or archive the card.
runs-spent-why = It has used all { $runs } of its runs without finishing.
runs-spent-reply = Send “more” to allow another { $more }.
