name: andon
description: Gives a worker that an Andon lane started the tools of its board. In any other session it does nothing.
