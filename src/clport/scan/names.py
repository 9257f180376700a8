"""Finds the extensions that provide a name."""

import re
from functools import lru_cache

from clport.catalog import extensions
from clport.catalog.arithmetic import VENDOR_FUNCTIONS
from clport.catalog.builtins import BUILTINS, Builtin
from clport.scan.model import Requirement

SIZE_ATTRIBUTES = {
    extensions.SIZE_ATTRIBUTE: "cl_intel_required_subgroup_size",
    extensions.QCOM_SIZE_ATTRIBUTE: "cl_qcom_reqd_sub_group_size",
}
TYPES = {
    f"{scalar}{width}": extension
    for scalar, extension in (("half", "cl_khr_fp16"), ("double", "cl_khr_fp64"))
    for width in ("", "2", "3", "4", "8", "16")
}
_SUB_GROUPS = ("cl_khr_subgroups", "cl_intel_subgroups", "__opencl_c_subgroups")
# The catalog names only the vendor of these, and a host needs what a device lists.
_EXACT = {
    r"arm_matrix_multiply\w*": "cl_arm_matrix_multiply",
    r"arm_get_core_id": "cl_arm_core_id",
}


def of_builtin(builtin: Builtin) -> Requirement:
    return _SUB_GROUPS if builtin.extension == _SUB_GROUPS[0] else (builtin.extension,)


@lru_cache(maxsize=4096)
def provider(name: str) -> Requirement:
    """Returns the vendor or sub-group extensions that provide a name, or none for any other name."""
    if name in BUILTINS:
        return of_builtin(BUILTINS[name])
    if name in VENDOR_FUNCTIONS:
        return (VENDOR_FUNCTIONS[name].extension,)
    if attribute := SIZE_ATTRIBUTES.get(name.strip("_")):
        return (attribute,)
    family = extensions.unported_extension(name)
    if family is None:
        return ()
    exact = (extension for pattern, extension in _EXACT.items() if re.fullmatch(pattern, name))
    return (next(exact, family.partition(",")[0]),)


def is_vendor_extension(name: str) -> bool:
    """Returns whether an extension is a vendor's. Sub-group extensions count, since a port replaces them."""
    return extensions.is_sub_group_extension(name) or (
        name.startswith("cl_") and not name.startswith(("cl_khr_", "cl_ext_", "cl_clang_"))
    )
