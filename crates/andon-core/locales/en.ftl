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
why-retired = Its assignee, { $agent }, is retired.
why-other-team = Its assignee, { $agent }, is not in the team that sees the board { $board }.
why-incapable = Its assignee, { $agent }, lacks the capability “{ $capability }”.
why-paused = Its assignee, { $agent }, is paused.
why-no-lane = No lane is running for { $agent }, and it has not asked for work lately.
why-no-lane-for-checks = It has checks, which only a lane can run, and no lane is running for { $agent }.
why-retry = Its last run failed. The next starts at { $at }.
why-low-disk = Disk space is low, so no new work starts.
why-stopping = The worker of its last run is still being stopped.
why-fleet-full = All { $slots } slots are taken by { $holders } (kanban.max_in_progress). Higher priority goes first, then older cards.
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

## Lengths of time

moments = just now
minutes = { $count } min
hours = { $count ->
        [one] 1 hour
       *[other] { $count } hours
    }
days = { $count } days

## Asks and alerts

heading-waiting = 📋 WAITING ON YOU{ $count ->
        [one] {""}
       *[other] {" "}· { $count } requests
    }
heading-stuck = 🛑 STUCK · NEEDS YOU
heading-settled = ☑️ NOTHING LEFT TO ANSWER
heading-escalated = 📣 ESCALATED · a copy, for your information
holds-up = { $count ->
        [one] holds up 1 card
       *[other] holds up { $count } cards
    }
label-why = Why:
label-subject = What you are approving:
label-next = Afterwards:
label-reply = How to reply:
a-card = another card
your-answer = your answer
footer-single = ↩️ Reply to this message.
footer-list = ↩️ Reply with the number first: “{ $example }”
button-approve = ✅ Approve
button-reject = ✖️ Reject
item-answered = { $need }
    ✅ Answered by { $person }: { $answer }
item-withdrawn = { $need }
    ➖ No longer needed.
copy-waits-on = Only { $person } can answer:
alerts-more = …and { $count } more like these: { $titles }
    → andon diagnostics
alert-unread = “{ $title }” was finished before its agent had read this: { $comment }
file-unsent = The file { $name } could not be sent here. To fetch it: andon attach-get { $id }

## Subscriptions

news-event = { $kind ->
        [completed] ✅ Done
        [blocked] ⏸ Blocked
        [gave_up] 🛑 Gave up
        [timed_out] ⌛ Timed out
       *[crashed] 💥 Crashed
    }: { $title }
news-earlier = { $count } earlier events are left out.

## What an answer did

answer-applied = ✅ Answered: { $answer }
answer-noted = 💬 Kept as a comment. The card is still waiting.
answer-snoozed = 💤 Snoozed until { $until }.
answer-snooze-when = say until when, as in “snooze 2h” or “snooze tomorrow 9:00”
answer-unclear = that does not answer the question
answer-in-words = Write the answer in a word or more.
answer-no-option = that picks none of the options
answer-one-letter = Send one letter:
receipt-behind = { $count ->
        [one] 1 card was waiting behind it.
       *[other] { $count } cards were waiting behind it.
    }
receipt-which = Which one? Reply again with its number first, from 1 to { $count }, as in “1 — done”.
receipt-stale = That question has been answered, withdrawn or replaced since. Nothing was changed.
receipt-expired = That message is too old to answer, so nothing was changed. Reply to the pinned panel instead.
receipt-unmatched = That message holds no question of yours that I know of, so nothing was changed. Reply to a request, or to the pinned panel.
receipt-shifted = The list had just changed, so that number could mean two things. Nothing was changed; look again, and reply in half a minute.
receipt-refused = Nothing was changed: { $cause }.
receipt-filed = 📥 Filed in triage: { $title }
receipt-paired = This chat now belongs to { $person }. Questions from your agents will arrive here.
receipt-help = To answer a request, reply to its message or tap a button. Replying “snooze 2h” puts it off.
    Send /new and some text to file a card, or /status to see what is waiting.

## Why a move or an answer is refused

refusal-no-ask = { $id } is { $status }, and has no open ask
refusal-no-ask-hint = `andon explain { $id }` says what it needs.
refusal-stale = you answered revision { $seen }, but { $id } now asks revision { $now }
refusal-stale-hint = Read the new question first: andon explain { $id }
refusal-running = only a claim makes a card running
refusal-running-hint = Run: andon claim --task { $id }
refusal-parents = { $id } still waits for { $parents }
refusal-parents-hint = A person can waive that: andon promote { $id } --force
refusal-gate = { $id } is a gate, and moves only by the decision of { $owner }
refusal-gate-hint = Use `andon approve { $id }`, `andon reject { $id } REASON` or `andon waive { $id } REASON`.

## The panel

panel-title = 📌 Live panel
panel-counts = Need you: { $you } · Held up: { $held } · Working: { $working } · Incidents: { $incidents }
panel-moved = 📌 There is a newer panel below.
panel-clear = Nothing needs you.
panel-since = since { $at }
panel-more = …and { $count } more → andon diagnostics
panel-answered = Answered by you today: { $count }
panel-suspended = { $count ->
        [one] 1 suspended project
       *[other] { $count } suspended projects
    }: { $boards }

## Incidents, and advice on the set-up

incident-host = The host ended { $count } runs within { $window }, through no fault of their cards. The last: { $error }
incident-person = { $person } can't be reached: { $cause }. Their messages are kept, and are tried again.
incident-subscription = Subscription { $id } can't be reached: { $cause }. Its messages are kept; see andon notify-list.
incident-backup = The daily backup failed. It is tried again every ten minutes, and the earlier ones are kept: { $cause }
incident-rival = Another program is polling this Telegram bot, so Andon has stopped polling and won't see replies or taps. Answer with andon answer, give Andon a bot of its own, and restart it.
incident-disk = The store's disk is nearly full, so no new work starts. Free some space, as with andon gc, before writes fail.
incident-lane-disk = The disk of the lane { $lane } is nearly full, so it gets no new work. Free some space there, as with andon gc.
incident-polling = Replies on Telegram can't be read: { $cause }. Until that is mended, answer with andon answer.
incident-settings = The settings on { $host } can't be used, so the old ones still apply: { $fault }
incident-damaged = A stored card is damaged, so nobody is reminded of it: { $fault }
no-route = they have no route; run andon pair { $person }
plugin-settings-invalid = The plugin's settings in Hermes' config.yaml are not valid, so the earlier ones still apply: { $fault }
plugin-claim-held = The project is not active in Andon. To go on, run: hermes andon board-status { $board } active

setup-unreachable = Nobody will be told when a card waits on { $person }: no route reaches them. Set TELEGRAM_BOT_TOKEN, and run andon pair { $person }.
setup-no-contact = A request has waited long enough to be escalated, but there is nobody to send a copy to. Name someone as waits.escalate_to in andon.toml. You won't be told this again.

## Gates

why-gate = A gate that waits for { $owner } to approve: { $title }
gate-reply = “approve”, or “reject” and your reason.
gate-reply-options = One letter, or “reject” and your reason.
gate-files = Files: { $names }
gate-approved = ✅ Approved{ $detail }
gate-rejected = ↩️ Rejected. The work goes back with your reason, and you will be asked again.
gate-closed = 🛑 Rejected. There was no work to send back, so the gate is archived and nothing behind it starts.

## Reviews

why-own-work = { $agent } worked on it, and so can't review it.
why-same-provider = It needs a reviewer from another provider, and { $agent } is not known to be one.
review-need = Review this work yourself.
review-nobody = No agent may review it. What its builder says: { $summary }
review-rounds = It has failed review { $rounds } times. The last reason: { $reason }
review-reply = “approve” to accept it as it is, or “reject” and what must change.
review-sent-back = ↩️ Sent back for changes.
redo-need = Decide how this work should go on.
redo-reply = What the reviewer should do now.

## Drafts, resources and routines

why-draft = A draft, which nothing touches until it is submitted.
why-resource-held = It needs “{ $resource }”, which is held by { $holders }.
why-planners-busy = { $slots } cards are being planned already (kanban.auto_decompose_per_tick).
routine-skipped = The routine “{ $name }” has been skipped { $count } times in a row. { $reason }
routine-open = Its card { $id } is still open.
routine-missed = Andon was not running.
routine-suspended = Its board is not active.

## Budgets and quota

budget-need = Allow more spending, or archive the card.
budget-why = { $kind ->
        [agent] The agent { $name }
        [board] The board { $name }
       *[card] This work
    } has used its budget of { $limit }{ $unit ->
        [runs] {" "}runs
        [minutes] {" "}minutes
        [turns] {" "}turns
        [tokens] {" "}tokens
       *[money] {""}
    }.
budget-reply = Send “more” to allow as much again.
why-stopped-budget = A budget that it draws on is used up, and { $id } asks for more.
why-stopped-provider = { $provider } refuses the agent's credentials, and { $id } asks about that.
why-quota = { $provider } is out of quota. One card tries it at { $at }, and then the rest follow.
credentials-need = Mend the credentials of { $agent }.
credentials-why = Its provider refused them: { $error }
credentials-reply = Send “done” once they work.
incident-quota = { $provider } is out of quota, so its agents are paused and no card is charged. The next try is at { $at }. It said: { $evidence }
incident-quota-idle = Resumed: no card waits for it.
incident-quota-over = Resumed: run { $run } got through.

## Mirrored Hermes boards

why-block-loop = Hermes took its second question for a loop, and put it in triage. An answer makes it ready again.
why-guard = Hermes' respawn guard { $guard } keeps it from starting. Give it to another profile, or unblock it once the cause is mended.
why-timed-guard = Hermes' respawn guard { $guard } keeps it from starting. Andon can't lift that one; it ends at { $at }.
why-no-profile = Its assignee, { $agent }, is not a Hermes profile, so Hermes never starts it.
why-no-dispatcher = No Hermes gateway is dispatching, so nothing starts it.
why-dead-claim = Its claim in Hermes expired at { $at }, and nothing has renewed or ended it.
why-hermes-queue = Waits for Hermes to start it as { $agent }.
why-pending = Pending: the { $deed ->
        [comment] comment
        [answer] answer
        [unblock] unblock
        [release] release
       *[undo] undoing of its park
    } has yet to reach Hermes.
why-pending-failed = Pending: the { $deed ->
        [comment] comment
        [answer] answer
        [unblock] unblock
        [release] release
       *[undo] undoing of its park
    } has not reached Hermes, and is tried again. { $error }
why-leaving = An import has begun to take its board over from Hermes, and has not finished.
mirror-undone = The park was undone, since the host failed and not the work ({ $count } of { $most }).
mirror-stale = ⚠️ Your { $deed ->
        [comment] comment
        [answer] answer
        [unblock] unblock
        [release] release
       *[undo] undoing of its park
    } on “{ $title }” was not applied: the card had moved on in Hermes.
mirror-guard-stays = ⚠️ That reached Hermes, but its respawn guard { $guard } still holds “{ $title }”. → andon explain { $id }
incident-mirror = The Hermes in { $root } is not fully watched: { $fault }
incident-write-back = What is done here to the cards of { $board } does not reach Hermes. It is kept, and tried again. The cause: { $error }
incident-undos-spent = The host keeps failing “{ $title }”. Its park was undone { $count } times, and now it stays: { $error } → andon unblock { $id }
