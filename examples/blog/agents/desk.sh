#!/bin/sh
# Like every agent here, it gets its card on standard input and earlier cards' files in inputs/.
set -eu
topic=$(sed -n '1s/.*Write a brief on //p')
printf 'Topic: %s\nLength: about 800 words\n' "$topic" >brief.md
andon finish --done "Two angles fit: how it works, or where it went wrong."
