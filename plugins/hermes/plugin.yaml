manifest_version: 2
name: andon
label: Andon
description: >-
  Watches over the kanban boards so that no card stays silently stuck: clear asks, reminders on Telegram that one line
  answers, and a reason for every card that is not moving. It also gives workers that Andon starts their board's tools.
license: MIT
provides_hooks: [pre_tool_call]
config_schema:
  language:
    type: str
    label: Language
    description: en, pt or pt-BR. Leave it empty to follow Hermes.
    default: ""
  mode:
    type: str
    label: Mode
    description: Accepted from kanban-empowered's settings. Both values do the same.
    choices: [enforce, cooperative-only]
    default: enforce
  telegram_owner_id:
    type: int
    label: Your Telegram id
    description: The default owner's numeric user id. telegram.owner_ids in config.yaml wins over it.
  default_owner:
    type: str
    label: Default owner
    description: Who is asked, on boards that name nobody else.
    default: sponsor
  reminders:
    type: str
    label: Reminders
    description: When to remind, counted from the block, with commas between.
    default: 30m,2h
  escalate_after:
    type: str
    label: Escalate after
    description: When an unanswered ask is escalated.
    default: 8h
  escalate_to:
    type: str
    label: Escalate to
    description: Who gets a copy of each escalation. They need an id in telegram.owner_ids.
    default: ""
  digest:
    type: str
    label: Digest
    description: How often to repeat after that. hourly, daily, weekly, or a length such as 12h.
    default: daily
  blocking_digest_every:
    type: str
    label: Digest for asks that hold up other cards
    description: Leave it empty to use the same period.
    default: ""
  require_structured_ask:
    type: bool
    label: Require a structured ask
    description: Send a block back to the agent unless it says what is needed, why, and how to reply.
    default: true
  pin_live_panel:
    type: bool
    label: Pin the live panel
    description: Keep a pinned message in each owner's chat that shows what waits on them.
    default: true
  guard_alert_after:
    type: str
    label: Report a stuck card after
    description: How long a respawn guard or another technical hold may last before the owner is told.
    default: 30m
  undo_budget_count:
    type: int
    label: Parks to undo
    description: How many times one card is put back to work after the host failed it, within the window.
    default: 2
  undo_budget_window:
    type: str
    label: Window for undoing parks
    description: The time over which those are counted.
    default: 24h
  show_sidebar_menu:
    type: bool
    label: Show Andon in the sidebar
    description: In Hermes Desktop.
    default: true
  show_kanban_button:
    type: bool
    label: Show Andon's button on the Kanban page
    description: In Hermes Desktop.
    default: true
