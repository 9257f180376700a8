import gc
from contextlib import closing

from clport.compiler.analysis.graph.flow import ControlFlowGraph
from clport.compiler.compilation import Compilation
from clport.compiler.sema.body import Body
from clport.compiler.sema.unit import Unit
from clport.options import Options
from clport.syntax.tree import Node

SCAN = """
kernel void scan(global int *out, local int *tile, int n) {
    int lane = get_sub_group_local_id();
    for (int step = 1; step < n; step *= 2) {
        if (lane >= step) tile[lane] += tile[lane - step];
        if (n > 8) lane ^= 1;
    }
    out[get_global_id(0)] = sub_group_broadcast(tile[lane], 0);
}
"""


def count_alive():
    return sum(isinstance(each, Unit | Body | ControlFlowGraph | Node) for each in gc.get_objects())


def port_and_close():
    with closing(Compilation("scan.cl", SCAN, Options("local"))) as compilation:
        return compilation.port(inline=True).files[compilation.program.sources.main].text


def test_a_closed_port_leaves_no_function_to_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        before = count_alive()
        assert "CLPORT_SYNC" in port_and_close()
        assert count_alive() == before
    finally:
        gc.enable()
