"""The words for many items."""

from planlang.words.word import Family, Word

FAMILY = Family(
    name="items",
    work=None,
    words=(
        Word(
            "ask_each",
            'ask_each(items, prompt, *, schema, batch=20, model="worker", sample=0)',
            "Asks one question about each item of a list (texts or any JSON values). Returns a list with one "
            "answer per item, in item order: a value that fits `schema`, or `None` where there is none. "
            "`schema` describes the answer for one item. It cuts the list into batches itself, and runs them "
            "at once.",
            workers="1 per batch",
        ),
        Word(
            "combine",
            'combine(items, prompt, *, schema=None, group=20, model="worker")',
            "Merges items in groups, then merges those answers, until one is left. Returns its text or, given a "
            "schema, the validated value; `None` if a worker failed or there are no items. `group` is at least 2.",
            workers="1 per group, per level",
        ),
    ),
)
