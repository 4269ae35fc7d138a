"""What a folder holds, for comparing it before and after."""

import os


def contents(folder, hidden=False):
    """Each file's bytes, or where its link leads."""
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if hidden or not any(part.startswith(".") for part in name.parts):
            if path.is_symlink():
                found[name.as_posix()] = os.readlink(path)  # noqa: PTH115
            elif path.is_file():
                found[name.as_posix()] = path.read_bytes()
    return found
