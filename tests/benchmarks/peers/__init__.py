"""Other people's ways to do formsel's jobs, and how they are run."""
