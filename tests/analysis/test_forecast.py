"""Only large macros that differ in their statements make a template divide before it is analysed."""

from analysis.studies import study_of
from clport.analysis.forecast import likely_division
from passes.sketches import kernel

SUM = "v += sub_group_reduce_add(v);"


def forecast(first, second):
    macros = f"#ifdef WIDE\n#define STEPS {first}\n#else\n#define STEPS {second}\n#endif"
    return likely_division(study_of(kernel("if (sg) { STEPS }", macros)).unit)


def test_large_macros_with_exchanges_divide():
    assert str(forecast(SUM * 800, SUM * 2)) == "defined(WIDE)"


def test_others_wait_for_the_analysis():
    assert forecast(SUM * 3, SUM * 2) is None
    assert forecast(SUM * 800, SUM.replace("+", "^") * 800) is None
    assert forecast("v += 1;" * 1500, "v += 2;") is None
