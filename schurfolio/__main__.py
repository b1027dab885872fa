import sys

from schurfolio.cli.main import program

sys.exit(program())
