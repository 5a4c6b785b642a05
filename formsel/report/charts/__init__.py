"""Charts, described in the units of their data and then drawn. They show groups, never one row."""
