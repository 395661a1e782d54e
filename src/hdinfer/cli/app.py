"""The list of commands."""

from importlib import import_module

from cyclopts import App, Parameter

from . import commands, genetics, saved
from .compilation import compile_kernels
from .demo import demo

app = App(
    name="hdinfer",
    help="Intervals and p-values for every feature, when features far outnumber samples. Try: hdinfer demo",
    help_format="plaintext",  # Markdown would double the time that --help takes
    version=lambda: import_module("hdinfer").__version__,
    default_parameter=Parameter(negative=(), consume_multiple=False, json_list=False, show_default=False),
)
app.command(commands.fit, sort_key=1)
app.command(commands.signals, sort_key=1)
app.command(saved.predict, sort_key=1.3)
app.command(saved.validate, sort_key=1.4)
app.command(saved.report, sort_key=1.5)
app.command(genetics.scan, sort_key=1.6)
app.command(genetics.cis, sort_key=1.7)
app.command(genetics.signals_from_summary, sort_key=1.8)
app.command(commands.compare, sort_key=2)
app.command(commands.select, sort_key=3)
app.command(commands.graph, sort_key=4)
app.command(commands.calibrate, sort_key=5)
app.command(demo, sort_key=6)
app.command(compile_kernels, name="compile", sort_key=7)
