"""Runs a worked pipeline from the shell."""

import argparse
import inspect
import logging
import sys
from collections.abc import Callable

import wfst_phon as wp


def run(function: Callable) -> None:
    """The function's required parameters are the arguments. A model that it returns is saved."""
    signature = inspect.signature(function)
    parser = argparse.ArgumentParser(description=function.__doc__)
    for name, parameter in signature.parameters.items():
        if parameter.default is parameter.empty:
            parser.add_argument(name)
    if signature.return_annotation is not None:
        parser.add_argument("-o", "--output", required=True, help="where to save the pipeline")
    arguments = vars(parser.parse_args())
    output = arguments.pop("output", None)
    logging.basicConfig(format=f"{parser.prog}: %(message)s")
    try:
        model = function(**arguments)
        if output:
            model.save(output)
    except (wp.Error, OSError) as error:
        sys.exit(f"{parser.prog}: {error}")
