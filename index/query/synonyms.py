"""Everyday words that programmers use for one another. People rarely remember which one they typed."""

from functools import cache

from index.text.terms import stem_in_order

_GROUPS = """
remove delete drop strip discard purge prune
fix repair resolve patch mend
bug defect fault glitch
error failure exception crash panic
hang freeze stall stuck deadlock timeout
slow sluggish performance latency speed faster optimize
flaky intermittent random
create add make generate build implement write
rename name
refactor restructure reorganize cleanup tidy simplify
merge combine consolidate unify
split separate extract break
duplicate redundant twice double repeated
unused dead obsolete stale outdated deprecated
update upgrade bump refresh
revert undo rollback restore
check verify validate confirm
review critique audit feedback
investigate debug diagnose troubleshoot
show display render
hide conceal collapse
enable activate
disable deactivate
allow permit support
reject refuse block deny prevent
limit cap threshold quota maximum
start launch boot startup
stop shutdown abort exit terminate kill
save store persist record
fetch download pull retrieve
send upload push
publish release ship deploy
find search locate detect discover lookup
sort order rank
docs documentation manual guide readme
ticket issue
config configuration setting option preference flag
folder directory
repo repository codebase project
database db sql sqlite postgres
login auth authentication signin
password credential secret token
user people person account
ci pipeline workflow
test spec
e2e browser playwright
lint linter formatter
log logging output
message warning notice notification
ui interface page screen view dashboard
image picture screenshot icon logo
colour color theme
script helper utility tool
library package dependency module
model llm ai assistant agent
session conversation chat transcript
plan proposal design roadmap
step stage phase
parallel concurrent simultaneous
memory ram
cost price billing
big large huge oversized
old legacy
wrong incorrect invalid
missing absent vanished disappeared
snapshot checkpoint backup
summary overview recap
metric statistic stats measurement
link url
post article blog
"""


def synonyms_of(stem: str) -> list[str]:
    return [other for group in _stemmed_groups() if stem in group for other in group if other != stem]


@cache
def _stemmed_groups() -> list[list[str]]:
    return [stem_in_order(group) for group in _GROUPS.strip().splitlines()]
