"""Kernels in which a test finds its places by calls of undeclared functions, such as `A()` or `B(x)`."""

from compiler.analysis.studies import analysis_of


class Marked:
    def __init__(self, code, helpers=""):
        source = f"""{helpers}
kernel void k(global int* p, int n, int m) {{
{code}
sub_group_barrier(0);
}}"""
        self.analysis = analysis_of(source)
        self.body = self.analysis.bodies[next(iter(self.analysis.kernels))]

    def __getitem__(self, name):
        [call] = (call for call, callee in self.body.calls.items() if callee.name == name)
        return call

    def statements(self, kind):
        return [each for each in self.body.symbols.statements if isinstance(each, kind)]
