"""Writes a shuffle or an assignment as the call of a helper that does it through pointers or copies."""

from . import tree as t
from .precedence import PRIMARY

_SHUFFLE = "intel_sub_group_shuffle"
_BY_VALUE = "uint @(uint x, uint from)"
_BY_ADDRESS = "uint @(const uint* x, uint from)"
_BY_ARRAY = "uint @(const uint* x, uint i, uint from)"
READS = {
    "value": f"{_BY_VALUE} {{ return {_SHUFFLE}(x, from); }}",
    "copy": f"{_BY_VALUE} {{ const uint y = x; return {_SHUFFLE}(y, from); }}",
    "address": f"{_BY_ADDRESS} {{ return {_SHUFFLE}(*x, from); }}",
    "nested": f"uint @_inner(uint x, uint from) {{ return {_SHUFFLE}(x, from); }} "
    f"{_BY_ADDRESS} {{ return @_inner(x[0], from); }}",
    "array": f"{_BY_ARRAY} {{ return {_SHUFFLE}(x[i], from); }}",
    "alias": f"{_BY_ARRAY} {{ const uint* y = x + i; const uint z = *y; return {_SHUFFLE}(z, from); }}",
}
WRITES = {
    "add": "uint @(uint* x, uint by) { return *x += by; }",
    "add_by_alias": "uint @(uint* x, uint by) { uint* y = x + 1; return y[-1] += by; }",
    "add_by_choice": "uint @(uint* x, uint by) { return *(by & 1 ? x : x) += by; }",
}
OF_ARRAYS = ("array", "alias")


def expression(writer, node: t.Routed) -> tuple[str, int]:
    """Shrinking may have left an access that no helper does."""
    match node.access:
        case t.Exchange(data=(t.Element(name, index),), index=lane) if node.route in OF_ARRAYS:
            arguments = [name, writer.value(index), writer.value(lane)]
        case t.Exchange(data=(t.Var() | t.Element() as place,), index=lane) if node.route not in OF_ARRAYS:
            operand = writer.value(place)
            arguments = [operand if _BY_VALUE in READS[node.route] else f"&{operand}", writer.value(lane)]
        case t.Assign(name, "+", value, index):
            arguments = [
                f"&{name}" if index is None else f"&{name}[{writer.value(index)}]",
                writer.value(value),
            ]
        case _:
            return writer.expression(node.access)
    name = f"by_{node.route}{node.tag}"
    writer.preamble[(READS | WRITES)[node.route].replace("@", name)] = None
    return f"{name}({', '.join(arguments)})", PRIMARY
