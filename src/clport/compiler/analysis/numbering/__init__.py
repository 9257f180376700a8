"""Value numbering on demand, over SSA form, with the ids of lanes as inputs."""
