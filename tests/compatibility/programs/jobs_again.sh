# Runs the release's jobs again, with today's saved plans and with copies of its own. The ledger must answer.
. "$(dirname "$0")/common.sh"

serve
step "audit" 0 $AUDIT --baseline kept/baseline.sarif --fail-on low
step "audit without the baseline" 1 $AUDIT --fail-on low
# A lead's plan is kept for its folder's full path. Elsewhere the ledger gives the lead's answer again.
cp -R shop moved
step "lead's audit" 0 audit moved
python - "$server" "$run" "$(pwd -P)/moved" <<'END'
import sys
from planlang_client.sdk import Client
with Client(sys.argv[1]) as client:
    assert client.get_run(sys.argv[2]).order.project == sys.argv[3]
END
step "classify" 0 $CLASSIFY --out labels.csv
cmp labels.csv kept/labels.csv
step "review" 0 $REVIEW --out reviewed.csv
step "repair" 0 $REPAIR --test "$TEST_COMMAND" --yes
step "do" 0 do "Name three colours"

step "copy of audit" 0 audit shop --plan kept/audit.plan --arg passes=2
step "copy of classify" 0 $CLASSIFY --plan kept/classify.plan --out by-copy.csv
cmp by-copy.csv kept/labels.csv
step "copy of review" 0 $REVIEW --plan kept/review.plan --out reviewed.csv
step "copy of repair" 0 $REPAIR --plan kept/repair.plan --test "$TEST_COMMAND" --yes
