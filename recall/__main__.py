"""The `local-recall` command."""

import gc
import os
import sys


def main() -> None:
    # Small products gain nothing from threads, whose buffers would cost every window memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.getfilesystemencoding() == "ascii":
        os.execv(sys.executable, [sys.executable, "-P", "-X", "utf8", "-m", "recall", *sys.argv[1:]])
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        # A hook must exit 0 whatever its arguments, so it goes round the argument parser.
        from recall.hooks.entry import run_hook

        run_hook(sys.argv[2:])
    is_brief = sys.argv[1:2] in (["search"], ["ask"])
    if is_brief:
        # The process is mostly imports and ends in a moment, so neither collecting garbage nor tidying up pays.
        gc.disable()
    from recall.cli.app import run

    try:
        run()
    except SystemExit as end:
        # `click.echo` has flushed all that was printed.
        if is_brief and not end.code:
            os._exit(0)
        raise


if __name__ == "__main__":
    main()
