# Uses the commands that are no jobs, and meets every exit code.
. "$(dirname "$0")/common.sh"
export PLANLANG_HOME="$PWD/empty"

step "check" 0 check counting.plan
step "check, with an error" 1 check faulty.plan
step "cost" 0 cost counting.plan --arg to=4 --budget 10
step "plans" 0 plans classify
# The other findings are about the machine.
printf '{"doctor": %s}\n' "$(planlang doctor --offline --json | sed -n 1p)"
step "bad usage" 2 run
step "missing file" 2 run missing.plan
step "demo" 0 demo >/dev/null

serve
step "dry run" 0 run counting.plan --dry-run
step "above the budget" 1 run counting.plan --budget 0.2
step "not in the ledger" 5 run counting.plan --replay
step "held" 4 run counting.plan
step "refuse" 0 refuse "$run"
step "held again" 4 run counting.plan
step "approve" 4 approve "$run" --allow 0.1
step "result so far" 4 result "$run"
step "cancel" 0 cancel "$run"
step "resume" 0 resume "$run" --yes --max-agents 10
counted=$run
step "watch" 0 watch "$counted"
step "result" 0 result "$counted"
step "show" 0 show "$counted"
step "show a page" 0 show "$counted" --html run.html
step "show the events" 0 show "$counted" --events events.jsonl
step "history" 0 history "$counted"
step "no such run" 2 show ffffffff
step "partial" 3 run failing.plan -y
step "retry" 3 resume "$run" --retry-failed
step "lead" 0 do "Name three colours" --yes --save-plan colours.plan
step "show a thread" 0 show "$run" --thread lead
step "the lead's plan" 0 run colours.plan
step "classify" 0 $CLASSIFY --out labels.jsonl --yes
step "show a row" 0 show "$run" --row 1
step "runs" 0 runs
step "stats" 0 ledger stats
step "export" 0 ledger export counted.jsonl --run "$counted"
step "import" 0 ledger import counted.jsonl
step "prune" 0 ledger prune --older-than 30 --dry-run
