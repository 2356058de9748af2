"""What the user asked for: arguments, settings and the catalog, admitted as one plan."""
