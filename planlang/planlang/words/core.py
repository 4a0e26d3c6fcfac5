"""The words that every plan has."""

from planlang.words.word import Family, Word

FAMILY = Family(
    name="core",
    work=None,
    words=(
        Word(
            "agent",
            'agent(prompt="", *, schema=None, model="worker", system="", data=None, label="", sample=0, '
            'role="worker", phase=None)',
            "One worker, which sees only `system`, `prompt` and `data` (text or any JSON value, sent after "
            "the prompt). Returns its text or, given a JSON Schema, the validated value; `None` if it "
            "failed. An invalid answer gets one repair call. `model` is one of `MODELS`.",
            workers="1",
        ),
        Word(
            "parallel",
            "parallel(thunks)",
            "Runs functions of no arguments at once, nested to any depth. Returns the list of their results, "
            "in order.",
        ),
        Word(
            "pipeline",
            "pipeline(items, *stages)",
            "Moves each item through the stages without waiting for other items. A stage's parameters "
            "without defaults take the first one to three of `(previous, item, index)`; the first `previous` "
            "is the item. A stage that returns `None` ends that item, with `None`. Returns the last stage's "
            "results, in item order.",
        ),
        Word("phase", "phase(title)", "Names the current stage of the run."),
        Word("log", "log(message)", "Adds a line to the run's events."),
        Word(
            "budget",
            "budget()",
            "A number: the run's budget, less the full price of the plan's calls so far. A thunk sees its "
            "parent's value at the fork, less its own calls.",
        ),
        Word(
            "price",
            'price(model="worker")',
            "A number: what a nominal call to that model costs, in the budget's unit.",
        ),
        Word("batches", "batches(items, size)", "Cuts a list into a list of lists of at most `size` items."),
        Word("flatten", "flatten(lists)", "Joins a list of lists into one list, skipping `None`."),
        Word("tally", "tally(values)", "A dict from value to count, most frequent first."),
        Word("args", "args", "The run's parameters, as a dict."),
        Word(
            "MODELS",
            "MODELS",
            "The list of model roles: `lead`, `worker`, `judge`, `fast` and any other that is configured.",
        ),
    ),
)
