"""A matrix product must have operands for its kernel's sub-group size."""

import pytest

import clport

FOR_8, FOR_16 = (f"*c = intel_sub_group_i8_i8_matrix_mad_k32(*{a}, *b, *c);" for a in "ba")


def errors(size, body, before="", **settings):
    attribute = f"__attribute__((intel_reqd_sub_group_size({size})))" if size else ""
    head = "kernel void k(global short8 *a, global int8 *b, global int8 *c)"
    source = f"{before}\n{attribute} {head} {{\n{body}\n}}\n"
    port = clport.rewrite(source, **settings)
    return [(each.code, each.message) for each in port.diagnostics if each.severity == "error"]


@pytest.mark.parametrize(
    ("size", "body", "settings", "wanted"),
    [(8, FOR_16, {}, 16), (16, FOR_8, {}, 8), (32, FOR_16, {}, 16), (None, FOR_8, {"sub_group_size": 16}, 8)],
)
def test_another_size_is_refused(size, body, settings, wanted):
    ((code, message),) = errors(size, body, **settings)
    assert code == "CP103"
    assert f"needs sub-groups of {wanted}," in message


@pytest.mark.parametrize(
    "choice",
    [
        "if (get_max_sub_group_size() == 8) %s else %s",
        "if (OLD) %s else %s",
        "#if OLD\n%s\n#else\n%s\n#endif",
    ],
)
def test_a_kernel_may_hold_a_product_for_each_size(choice):
    assert errors(16, choice % (FOR_8, FOR_16)) == []


def test_a_name_that_the_host_completes_needs_its_macros():
    paste = "#define PASTE(t) intel_sub_group_##t##_i8_matrix_mad_k32\n#define MAD(t) PASTE(t)"
    body = "*c = MAD(TYPE)(*a, *b, *c);"
    assert errors(16, body, paste) == [("CP202", "a host's macro decides which built-in this is")]
    assert errors(16, body, paste, defines={"TYPE": "i8"}) == []


@pytest.mark.parametrize("operands", ["*a, *a, *c", "*a, *b, (*c).lo", "*a, *b"])
def test_operands_that_fit_no_overload_are_refused(operands):
    ((code, message),) = errors(16, f"intel_sub_group_i8_i8_matrix_mad_k32({operands});")
    assert code == "CP101" and "no overload" in message
