"""The command line, run within the test's own process."""

from typer.testing import CliRunner

from qkern.cli import app


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
