"""Rehearsing a large plan with only a sample of its workers.

All of the plan's own code runs, for every input, so its crashes are still met. But of the steps that are
alike, only some leave the sandbox to be given a prompt, looked up and priced. The others get a copy of a
sampled step's outcome, and are counted as costing what their sampled neighbour did.

`scheduler` and `likeness` run in the sandbox. `figures` scales the sample up, and says how far to trust it.
"""

SMALL_JOB = 1000
"""Up to this many workers, a plan is rehearsed in full."""

# What the sandbox says only when it samples: two notes and a query.
SAMPLING, COPIED, EXTENTS = "sampling", "copied", "extents"
