"""Hypothesis strategies for the C subset. Operands get no parentheses, so precedence decides the tree."""

from hypothesis import strategies as st

from clport.syntax.conditions import PRECEDENCE


def _forms(templates, *parts):
    return st.builds(str.format, st.sampled_from(templates), *parts)


_TYPES = st.sampled_from(["int", "unsigned char", "t", "t *", "struct s *", "int (*)[2]"])
_EXPRESSION_FORMS = [
    *(f"{{0}} {operator} {{1}}" for operator in PRECEDENCE),
    *(f"{operator} {{0}}" for operator in ("-", "+", "!", "~", "*", "&", "++", "sizeof")),
    *"{0} ? {1} : {2}|( {0} )|( {0} , {1} )|( a = {0} )|( * b <<= a += {0} )|( {0} ) --|( {0} ) . m".split(
        "|"
    ),
    *"b -> t + {0}|b [ {0} ]|f ( )|f ( {0} , {1} )|( ( {3} ) {0} )|( sizeof ( {3} ) )".split("|"),
]
expressions = st.recursive(
    st.sampled_from(["a", "b", "1", "2.5f", "'c'"]),
    lambda inner: _forms(_EXPRESSION_FORMS, inner, inner, inner, _TYPES),
    max_leaves=12,
)
_SIMPLE = _forms(["{0} ;", "a = {0} ;", "return {0} ;", "return ;", ";", "break ;", "goto l ;"], expressions)
_STATEMENT_FORMS = """if ( {2} ) {0}|if ( {2} ) {0} else {1}|while ( {2} ) {0}|do {0} while ( {2} ) ;|l : {0}
for ( ; ; ) {0}|for ( int i = {2} ; a ; b ++ ) {0}|for ( a = 0 ; ; {2} ) {0}|{{ {0} {1} }}|switch ( {2} ) {0}
{{ t * b , c [ 2 ] = {{ {2} , 1 }} ; {0} }}|{{ int ( * a ) [ 3 ] , * c [ 3 ] ; {0} }}
{{ {{ int c , t ; t * b ; }} t * b ; {0} }}|{{ typedef int c ; c * b ; {0} }}"""
statements = st.recursive(
    _SIMPLE,
    lambda inner: _forms(_STATEMENT_FORMS.replace("\n", "|").split("|"), inner, inner, expressions),
    max_leaves=6,
)
programs = statements.map("typedef int t ; void k ( int a , int * b ) {{ {} }}".format)
