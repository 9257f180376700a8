from clport.catalog import extensions
from clport.compiler.analysis.results import AnalysisResults
from clport.compiler.pipeline import open_program
from clport.compiler.sema.unit import Unit
from clport.options import Options


def analysis_of(source, **settings):
    options = Options(**settings)
    return AnalysisResults(Unit(open_program("k.cl", source, options), extensions.DEVICE_DEFAULTS), options)
