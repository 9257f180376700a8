import pytest

from clport.syntax.outline import outline
from syntax.reading import preprocess, spelled


@pytest.mark.parametrize(
    ("text", "name", "is_definition", "is_kernel"),
    [
        ("__kernel void k(global int* p) { if (p) {} }", "k", True, True),
        ("__attribute__((a(1))) kernel void k() __attribute__((b)) {}", "k", True, True),
        ("KERNEL(k)(global T* p) {}", "k", True, True),
        ("REQD(16) KERNEL(k)(global T* p) {}", "k", True, True),
        ("inline T FUNC(f)(T x) {}", "f", True, False),
        ("VECTOR(T, 4) f(T x) {}", "f", True, False),
        ("struct s { int a; } f(void) {}", "f", True, False),
        ("int (f)(int x) {}", "f", True, False),
        ("int f(int);", "f", False, False),
        ("constant int a[F(2)] = { G(1), 2 };", "", False, False),
        ("typedef struct __attribute__((packed)) { int a; } t;", "", False, False),
        ('_Static_assert(1, "");', "", False, False),
    ],
)
def test_items(text, name, is_definition, is_kernel):
    item, after = outline(preprocess(f"#pragma x\n{text} int z;"))
    assert (item.name, bool(item.body), item.is_kernel) == (name, is_definition, is_kernel)
    assert spelled(after.tokens) == "int z ;"


def test_attribute_arguments():
    (item,) = outline(preprocess("__attribute__((__size__(F(1, 2), 3))) kernel void k() { other(1); }"))
    assert [spelled(each) for each in item.attribute("size")[1]] == ["F ( 1 , 2 )", "3"]
    assert item.attribute("other") is None
