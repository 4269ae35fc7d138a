"""Writes files, so that none of the user's is lost and a folder holds one whole run."""

from gazedrift.output.staging import files, replacing, run, writable_folder
from gazedrift.output.tables import inert, write_results, write_table, write_text

__all__ = [
    "files",
    "inert",
    "replacing",
    "run",
    "writable_folder",
    "write_results",
    "write_table",
    "write_text",
]
