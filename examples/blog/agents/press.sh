#!/bin/sh
set -eu
case $(head -n 1) in
*"Make the cover")
    base64 -d >cover.png <<'END'
iVBORw0KGgoAAAANSUhEUgAAAUAAAACoAQMAAACrPqWyAAAAA1BMVEX1piNOT+b8AAAAHklEQVR4
2u3BAQ0AAADCoPdPbQ43oAAAAAAAAODPABroAAEzJ3zEAAAAAElFTkSuQmCC
END
    andon finish --done "A plain amber cover."
    ;;
*"Build the page")
    sed -e 's/&/\&amp;/g; s/</\&lt;/g' -e 's|^# \(.*\)|<h1>\1</h1>|' -e t -e 's|..*|<p>&</p>|' inputs/draft.md >post.html
    andon finish --done "The page is built."
    ;;
*)
    mkdir -p site
    cp inputs/post.html site/index.html
    andon finish --done "Published as site/index.html."
    ;;
esac
