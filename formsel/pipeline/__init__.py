"""The whole procedure, from a plan and a table to a model, in a form that can be rerun."""
