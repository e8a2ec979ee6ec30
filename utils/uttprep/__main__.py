import sys

from uttprep.cli.main import main

sys.exit(main())
