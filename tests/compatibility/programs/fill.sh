# Run by a release alone. It fills the home that the other programs start from, and the folder `kept`.
. "$(dirname "$0")/common.sh"
mkdir kept
for name in audit classify review repair; do planlang plans $name >kept/$name.plan; done

serve
step "audit" 0 $AUDIT --yes --sarif kept/baseline.sarif
step "classify" 0 $CLASSIFY --yes --out kept/labels.csv
step "review" 0 $REVIEW --yes --out reviewed.csv
step "editing" 0 $EDITING --yes
step "repair" 0 $REPAIR --test "$TEST_COMMAND" --yes
step "lead's audit" 0 audit shop --yes
step "do" 0 do "Name three colours" --yes
step "failing" 3 run failing.plan --yes
step "export" 0 ledger export kept/recording.jsonl

# Each has a replicate of its own, so none finds its answers in the ledger.
step "paused audit" 4 $AUDIT --replicate 1 --allow 0.2
step "paused classify" 4 $CLASSIFY --out labels.csv --replicate 2 --allow 0.2
step "paused review" 4 $REVIEW --out reviewed.csv --replicate 3 --allow 0.2
step "paused with one edit in the journal, and another not yet" 4 $EDITING --replicate 4 --allow 0.5
step "paused repair" 4 $REPAIR --test "$TEST_COMMAND" --replicate 5 --allow 0.3
step "paused lead's audit" 4 audit shop --replicate 6 --allow 0.2
step "held lead's plan" 4 do "Name three colours" --replicate 7
step "held classify" 4 $CLASSIFY --out labels.csv --replicate 8
