"""`claude-find --help`: one screen on what to type. Each command's own help has all of its options."""

OVERVIEW = """\
Describe a past coding-agent conversation, and be back in it a moment later.

usage: claude-find [WORDS…] [options]   or   claude-find COMMAND [options]

  claude-find the flaky webhook test last month    pick a session and resume it
  claude-find 'QueuePool limit of size 5'          a pasted error, an id, a key
  claude-find src/push.go:72                       who wrote this line, and why
  claude-find ask why did we drop redis            an answer, with its sources
  claude-find                                      the newest sessions
  claude-find --demo                               try it on a sample history

Filters, among the words or as options (--project shop):
  project:shop  agent:codex  branch:main  file:outbox.py  not:staging
  since:7d  until:2026-03-25  during:yesterday  --here  --pinned  --unfinished

In the picker: type to search, Enter resumes, Tab lists the session's turns,
Ctrl-O reads it, Ctrl-X lists every action, Esc goes back.

Look back (REF is a session's name, or the start of its id)
  ask QUESTION       answer from your history
  show REF           read or export it: --outline, --turn N, --diff, --file PATH
  timeline [PERIOD]  what was done, as in: timeline last week
  related REF        where its work came from, and where it went on
  stats tokens       count tokens, or tools
Carry on
  resume REF|--last  reopen it; --fork for a copy, --in AGENT to hand it over
  pin REF            put it first, with a --note
  keep               save transcripts from the agents' clean-up: --auto on
Set up and check
  setup WHAT         a skill or mcp for agents; completions or keys for a shell
  doctor [REF]       what was read, and why a session is missing
  index              refresh now; --semantic turns on search by meaning
For scripts: search, resolve, mcp

  --no-llm           send nothing to Claude, which otherwise ranks the best 25
  --print, --json    list the results and exit
  help COMMAND       every option, as in: help search"""
