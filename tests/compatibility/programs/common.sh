# For the scripts beside it. They print one line of JSON for each command.
set -eu

# step NAME EXIT_CODE ARGUMENT... runs a command, and leaves the id of its run in $run.
step() {
  name=$1 wanted=$2 code=0
  shift 2
  planlang "$@" --json >out.jsonl || code=$?
  [ "$code" = "$wanted" ] || { echo "$name: exit $code, not $wanted: $(cat out.jsonl)" >&2; exit 1; }
  run=$(sed -n '$s/.*"run_id": *"\([0-9a-f]*\)".*/\1/p' out.jsonl)
  printf '{"%s": [%s]}\n' "$name" "$(paste -s -d, out.jsonl)"
}

# From here on, commands share one `planlang serve`, instead of each starting its own services.
serve() {
  mkfifo address
  planlang serve --allow-exec --allow-unconfined --json >address &
  trap "kill $!; wait" EXIT
  read -r served <address
  printf '{"serve": %s}\n' "$served"
  server=$(echo "$served" | sed 's/.*"address": *"\([^"]*\)".*/\1/')
  planlang() { command planlang --server "$server" "$@"; }
}

# The arguments of the jobs that fill.sh runs. They are split at spaces.
AUDIT="audit shop --plan builtin --arg passes=2"
CLASSIFY="classify tickets.csv --text text --labels billing,account,delivery --arg batch=2 --gold team"
REVIEW="review contracts --checklist checklist.md"
EDITING="run editing.plan --work shop"
REPAIR="repair checks --allow-exec --allow-unconfined"
TEST_COMMAND="sh run-tests.sh {junit}"
