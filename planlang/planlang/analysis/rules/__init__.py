"""The abstract interpreter behind both the type checker and the cost analyser.

It runs a plan once, in order, on the values of `analysis.values`. What is known, such as the work and the
arguments, is computed exactly; what workers answer is described by types and ranges. An operation that must
fail is reported, and a word that starts workers advances the meters. See `docs/internals/analyser.md`.
"""
