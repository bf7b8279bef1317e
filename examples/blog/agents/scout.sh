#!/bin/sh
set -eu
angle=$(sed -n 's/.*Approved by .*: [A-Z] — //p' | head -n 1)
{
    cat inputs/brief.md
    echo "Angle: $angle"
    echo "- A message can be missed, and a row can't. https://example.com/rows"
    echo "- A timer that approves is not a person. https://example.com/timers"
} >notes.md
andon finish --done "Two claims, each with its source."
