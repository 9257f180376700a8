from support.cases import case, defines_of, digest, run_case
from support.porting import must_port


def test_name_pasted_from_a_built_in_that_pocl_renames_reaches_its_shim(pocl):
    """PoCL 7 has these macros; the embedded one does not."""
    renames = "".join(
        f"#define {name} _cl_{name}\n"
        for name in ("intel_sub_group_block_read", "intel_sub_group_block_write")
    )
    pasted = case("straight/pasted_names")
    port = must_port(pasted.source, target="local", defines=defines_of(pasted.source))
    assert digest(run_case(pocl, renames + port.text)) == pasted.expected
