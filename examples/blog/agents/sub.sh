#!/bin/sh
set -eu
if grep -q https:// inputs/draft.md; then
    andon verdict pass
else
    andon verdict fail "Give each claim its source."
fi
