"""The checks that stop a template's build where an assumption about it is false."""
