# Builds a small benchmark, scores its own key, and compares one design. Only the keys of these must stay.
. "$(dirname "$0")/common.sh"

mkdir library
for n in 1 2 3 4 5 6 7 8 9 10; do
  for name in first second third fourth; do
    cat <<END
def $name(values):
    """
    >>> $name([$n, 2])
    $((n + 2))
    """
    result = 0
    for index in range(len(values)):
        result += values[index]
    return result


END
  done >library/sums$n.py
done

step "build" 0 bench build library --out planted --bugs 2 --seed 1 --allow-unconfined
step "score" 0 bench score planted planted/hidden/answer_key.json
step "compare" 0 bench compare planted --simulate qwen --designs C --runs 1
