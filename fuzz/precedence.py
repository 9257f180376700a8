"""How tightly C's operators bind."""

COMMA, ASSIGNMENT, CONDITIONAL, UNARY, PRIMARY = 0, 1, 2, 13, 14
PRECEDENCE = {",": COMMA, "||": 3, "&&": 4, "|": 5, "^": 6, "&": 7, "==": 8, "!=": 8, "<": 9, ">=": 9}
PRECEDENCE |= {"<<": 10, ">>": 10, "+": 11, "-": 11, "*": 12, "/": 12, "%": 12}
