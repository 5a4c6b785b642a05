"""The public functions and their results. `formsel` itself re-exports them."""
