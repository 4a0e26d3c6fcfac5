# Replays the release's recording in an empty home.
. "$(dirname "$0")/common.sh"
export PLANLANG_HOME="$PWD/empty"

step "import" 0 ledger import kept/recording.jsonl
step "audit" 0 $AUDIT --replay
step "classify" 0 $CLASSIFY --out labels.csv --replay
step "review" 0 $REVIEW --out reviewed.csv --replay
step "editing" 0 $EDITING --replay
