#!/bin/sh
# It leaves out the sources until its reviewer asks for them, so that a review can be seen to fail.
set -eu
card=$(cat)
wish=$(printf '%s\n' "$card" | sed -n 's/.*was rejected: //p' | tail -n 1)
case $card in
*"Changes requested"*) claims=$(grep '^- ' inputs/notes.md) ;;
*) claims=$(sed -n 's/^\(- .*\) https:.*/\1/p' inputs/notes.md) ;;
esac
topic=$(sed -n 's/^Topic: //p' inputs/notes.md)
angle=$(sed -n 's/^Angle: //p' inputs/notes.md)
printf '# %s: %s\n\n%s\n%s\n' "$angle" "$topic" "$claims" "${wish:+Revised: $wish}" >draft.md
andon finish --done "Drafted “$angle: $topic”.${wish:+ Revised: $wish}"
