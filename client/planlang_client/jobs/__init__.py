"""One folder for each job.

    NAME.plan      its saved plan, or NAME.txt: what the lead is told
    job.py         a function from inputs to a `Job`, which ends in a typed result
    result.py      that result
    rendering.py   the result for a person
    options.py     the command's options. It imports nothing slow, since every command loads it
    command.py     the command: options to inputs, and the result to the screen and an exit code

Readers and reports that only one job uses are in its folder too.
"""
