"""Groups that stand out: rules that are found on half of the rows and confirmed on the rest."""
