from clport.analysis.study import Study
from clport.analysis.unit import Unit
from clport.catalog import extensions
from clport.options import Options
from clport.pipeline import open_program


def study_of(source, **settings):
    options = Options(**settings)
    return Study(Unit(open_program("k.cl", source, options), extensions.DEVICE_DEFAULTS), options)
