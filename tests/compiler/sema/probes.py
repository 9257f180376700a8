"""Finds what a kernel passes to `probe`."""

from clport.catalog import extensions
from clport.compiler.pipeline import open_program
from clport.compiler.sema.body import Bodies
from clport.compiler.sema.unit import Unit
from clport.options import Options

PARAMETERS = "global int *g, local int *l, constant int *c, read_only image2d_t image, int n, float f"


def body_of(statements, above="", parameters=PARAMETERS):
    """The kernel of a template: any macro that it does not define is the host's."""
    source = f"void probe(int x) {{}}\n{above}\nkernel void k({parameters}) {{\n{statements}\n}}\n"
    unit = Unit(open_program("k.cl", source, Options()), extensions.DEVICE_DEFAULTS)
    return Bodies(unit).of(unit.kernels[0])


def probed(statements, above="", parameters=PARAMETERS):
    body = body_of(statements, above, parameters)
    [call] = [each for each in body.calls if each.first.text == "probe"]
    return body, call.arguments[0]
