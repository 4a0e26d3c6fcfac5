"""The code of the words. `planlang.words` has their signatures, with one file for each folder here.

A family's `in_plan` module runs in the sandbox: it checks arguments, runs callbacks and does pure work.
Its `trusted` module runs in the interpreter: it builds prompts, validates answers and keeps the record.
"""
