"""What the analyser knows about a running plan: ranges, values, the objects that they refer to, and cost.

Everything here over-approximates. If a run can have some value, the analyser's value includes it.
"""
