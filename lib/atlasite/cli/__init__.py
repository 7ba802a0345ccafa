"""The ``atlasite`` command. Each subcommand is a module with ``configure(parser)`` and ``execute(args)``.

Those modules import the rest of the package inside ``execute``, so that ``--help`` answers at once.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from atlasite import InputError, __version__

COMMANDS = ("run", "compare", "check", "download", "extract", "fit", "predict", "evaluate", "explain", "doctor")


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="atlasite",
        description="Classify resting-state fMRI connectivity across atlases and sites. For research, not diagnosis.",
    )
    parser.add_argument("--version", action="version", version=f"atlasite {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"atlasite.cli.{name}")
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        subparser.set_defaults(execute=module.execute)
        module.configure(subparser)
    args = parser.parse_args(argv)
    try:
        status = args.execute(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails to flush it at exit
        return 141
    except InputError as error:
        print(f"atlasite: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        print(f"atlasite: {error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("atlasite: interrupted.", file=sys.stderr)
        return 130
