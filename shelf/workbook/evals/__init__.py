"""Evals: put the same requests to a model on a shelf, and score the calls that it makes."""

from shelf.workbook.evals.cases import load_suite
from shelf.workbook.evals.running import SHELVES, run_suite
from shelf.workbook.evals.toy_host import ToyHost

__all__ = ["SHELVES", "ToyHost", "load_suite", "run_suite"]
