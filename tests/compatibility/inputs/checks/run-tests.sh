# One test, whose report holds no time or path: it goes into prompts.
[ "$(cat tests/expected.txt)" = 5 ] || failure='<failure message="2 + 3 is not 4"/>'
echo "<testsuite><testcase classname=\"sums\" name=\"two_and_three\">$failure</testcase></testsuite>" > "$1"
[ -z "$failure" ]
