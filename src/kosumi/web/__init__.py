"""The Go board in the browser, which `kosumi play` serves.

`server` serves the static page in `page/` and accepts one WebSocket from each browser tab. A `Tab`
runs that tab's requests in a thread of its own. It has one session open at a time: a `GameSession`
against the engine, a `StudySession` on a record, or a `PracticeSession` on the user's own mistakes.
`SavedGames` keeps games and studies as SGF files, and the `Library` lists them.
"""
