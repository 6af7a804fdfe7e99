"""FreeSurfer's output and plain tables, to a row of features for each scan."""
