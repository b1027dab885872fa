import sys

from schurfolio.cli.main import main

sys.exit(main())
