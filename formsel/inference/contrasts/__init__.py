"""Average predictive contrasts: what each kept or dropped variable does to the prediction."""
