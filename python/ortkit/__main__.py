"""`python -m ortkit` is the `ortkit` command."""

import sys

from _ortkit_launcher import main

sys.exit(main())
