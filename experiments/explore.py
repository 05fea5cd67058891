"""A live explorer in the browser, served on the loopback interface."""

import argparse
import sys
import webbrowser
from contextlib import suppress

from experiments.explorer.nudge import compile_nudge_view
from experiments.explorer.server import ExplorerServer


def main() -> None:
    """Run `python -m experiments.explore`."""
    parser = argparse.ArgumentParser(prog="python -m experiments.explore", description=__doc__)
    parser.add_argument("--port", type=int, default=5006, help="0 selects a free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    arguments = parser.parse_args()
    try:
        server = ExplorerServer(arguments.port)
    except (OSError, OverflowError) as error:
        sys.exit(f"Error: cannot listen on port {arguments.port} ({error}). Choose another with --port.")
    with server, suppress(KeyboardInterrupt):
        print("Compiling every estimator once...", flush=True)
        compile_nudge_view()
        print(f"The explorer is at {server.url}. Ctrl-C stops it.", flush=True)
        if not arguments.no_browser:
            webbrowser.open(server.url)
        server.serve_forever()


if __name__ == "__main__":
    main()
