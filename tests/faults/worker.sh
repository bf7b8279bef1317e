#!/bin/sh
# A lane's worker. It holds a lock on its card while it works, so a second worker on that card is
# seen, and it writes down each result that it is told was taken. $1 is the folder for both.
cd "$1" || exit
exec 9>>"locks/$ANDON_CARD"
flock -n 9 || echo "$ANDON_CARD twice" >>journal

# A slow card's first run lasts longer than a lease.
if grep -q 'Slow card' && [ ! -s "locks/$ANDON_CARD" ]; then
    echo tried >&9
    sleep 12
fi
echo working
sleep 0.3

# Once it has reported, the card may rightly go to another run while this one exits.
exec 9>&-
result="result-$$-$(date +%N)"
andon finish "$ANDON_CARD" --done "$result" && echo "$ANDON_CARD $result" >>journal
