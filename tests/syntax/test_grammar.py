import pytest

from clport.syntax import tree
from clport.syntax.parser import ParseError, parse
from syntax import reference
from syntax.reading import parsed, preprocess, shape, spelled, statements

PROGRAMS = """\
int f(int a) { int (^b)(int) = ^int(int c) { return c + a; }; void (^n)(void) = ^{}; return b(1) ^ a; }
kernel void f(queue_t q0) { enqueue_kernel(q0, 0, ndrange_1D(1), ^(local void* p) {}, 4u); }
kernel void f(read_only pipe int in, write_only pipe float4 out) { int v; read_pipe(in, &v); }
global int g = 1; void f(generic int* p, int* private q, const global uchar (*const t)[6]) {}
kernel __attribute__((vec_type_hint(float4))) void f(__read_write image2d_t i, sampler_t s) {}
struct __attribute__((packed)) s { int a __attribute__((aligned(8))), b; } __attribute__((aligned(8)));
enum __attribute__((packed)) e { A __attribute__((unused)), B = A + 1, }; enum e f(enum e v) { return B; }
void f(int a __attribute__((unused))) { __attribute__((opencl_unroll_hint(2))) for (;;) {} }
void f(int a) { switch (a) { case 1 ... 3: __attribute__((fallthrough)); default:; } }
typedef struct { int a[4]; union { int u; }; } t; constant t v = { .a[1] = 1, .a = { [0 ... 2] = 2 }, };
typedef int t; void f(void) { { float t = 1; t *= 2; } t u = 0; t: goto t; }
typedef int t; int f(int t) { return t * 2; } t g(void) { for (int t = 0;;) t++; t u; return u; }
typedef int a, *b, (*c)[2]; void f(void) { a x; b y; c z; int i, a; a = 1; }
typedef int t; struct s { int t; t u; }; void f(void) { enum { t }; int a = t; }
void f(void) { { typedef int v; } int v; v = 1; }
float f(float4 v) { return (float4)(v.xy, 1, 2).s3 + ((float2)(1)).lo + v.hi.even + vec_step(float3); }
void f(int a) { __asm__ volatile("" : "=r"(a) : "r"(a + 1) : "memory"); }
_Static_assert(sizeof(int) == 4, "a" "b"); void f(void) { _Static_assert(1, ""); }
int f(int a) { return _Generic(a, int: 1, global int*: 2, default: 3); }
int f(int a) { __typeof__(a) b = ({ int c = a ?: 1; c; }); return __builtin_astype(b, uint); }
void f(void) { int* p = (int[]){ 1, 2 }; unsigned long const u = _Alignof(int); _Alignas(8) char c; }
static inline int (f)(int, float*, int[]); int (*g(int a))[2] { return 0; };
void f(global atomic_int* p) { atomic_store_explicit(p, 1, memory_order_relaxed); }
void f(int a) <% int b<:2:>; do b<:0:> = a; while (a--); %>
""".splitlines()


def test_clang_accepts_the_programs(clang):
    renamed = (f"#define {n} {n}{i}\n" for i in range(len(PROGRAMS)) for n in "fgstv")
    text = "".join("".join(next(renamed) for _ in "fgstv") + line + "\n" for line in PROGRAMS)
    assert reference.accepts(clang, text, "2.0")


@pytest.mark.parametrize("text", PROGRAMS)
def test_programs_parse_to_their_end(text):
    tokens = preprocess(text + " int last;")
    assert shape(parse(tokens, set())[-1]) == "(declare int last)"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("x = y += 1 + 2 * 3 << 4 < 5 & 6;", "(= x (+= y (& (< (<< (+ 1 (* 2 3)) 4) 5) 6)))"),
        ("if (x) if (y) ; else x++;", "(if x (if y ; (p++ x)))"),
        ("(float2)(x, y).s0;", "(. (cast (declare float2) (elements x y)) s0)"),
        ("(int)(x, y);", "(cast (declare int) (, x y))"),
        (
            "typedef int t; t * z; int t; t * y;",
            "(declare typedef int t) (declare t z*) (declare int t) (* t y)",
        ),
        ("int pipe = 1; pipe++;", "(declare int pipe=1) (p++ pipe)"),
        ("struct { int a : 1, : 2; int : 0; } s;", "(declare struct s)"),
        ("_Generic(x++, int: y, default: 2);", "(choice y 2)"),
        ('asm("" : "=r"(x));', "(assembly x)"),
        ("int a[2] = { [1] = x++ };", "(declare int a[]=(elements (p++ x)))"),
    ],
)
def test_shapes(body, expected):
    assert statements(body) == expected


def test_a_statement_starts_at_its_pragma():
    (function,) = parsed("void f() {\n#pragma unroll\n__attribute__((a)) for (;;) {} x; }")
    loop, other = function.body.items
    assert spelled([loop.first, loop.keyword, loop.last, other.first]) == "#pragma unroll for } x"


def test_typedefs_of_the_file_are_collected():
    names = set()
    nodes = parse(preprocess("typedef int a, (*b)[2]; void f() { typedef int c; }"), names)
    assert names == {"a", "b"}
    assert isinstance(nodes[-1], tree.FunctionDefinition)


@pytest.mark.parametrize(
    ("text", "message", "at"),
    [
        ("int a = 1 +;", "unexpected `;`", ";"),
        ("int a = @;", "unexpected `@`", "@"),
        ("int a", "end of file", "a"),
        ("void f() { g(1; }", "never closed", "(1"),
        ("int a; }", "closes nothing", "}"),
    ],
)
def test_errors_point_at_their_cause(text, message, at):
    with pytest.raises(ParseError, match=message) as caught:
        parsed(text)
    assert caught.value.offset == text.index(at)
