"""Names the built-ins that PTX's lane instructions become.

Each is a synonym of one of Khronos's, whose own name a source for NVIDIA may have given to its PTX.
"""

PTX = "PTX"
"""What stands for their extension."""
PREFIX = "__ptx_"
"""That of every name in the translation of an `asm`."""
SYNONYMS = ("get_sub_group_local_id", "sub_group_shuffle", "sub_group_ballot", "sub_group_barrier")
LANE_ID, SHUFFLE, BALLOT, BARRIER = (PREFIX + name for name in SYNONYMS)
MEMBERS = f"{PREFIX}members"
"""The variable that holds a member mask. It is the first thing in the block of its instruction."""
CARRY = f"{PREFIX}carry"
"""The flag is the one element of this array, which helpers can thus be given."""
