"""The words for a table."""

from planlang.words.word import Family, Word

FAMILY = Family(
    name="table",
    work="table",
    words=(Word("rows", "rows", "The table's rows, as a list of dicts keyed by column name."),),
)
