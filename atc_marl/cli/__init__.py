"""The `atc-marl` command."""

import logging
import sys
import warnings

from atc_marl.cli.commands import app
from atc_marl.errors import InputError, MissingExtraError


def main() -> None:
    logger = logging.getLogger("atc_marl")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="atc-marl")
    except (InputError, MissingExtraError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
