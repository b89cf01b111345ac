"""Leaves on the disk what a command would have, had it been killed at a chosen moment."""

import shutil

import pytest


class Killed(BaseException):
    """It ends the command, whose tidying up is then undone."""


def killed_at(folder, owner, name, action, when=lambda *arguments: True):
    """Runs `action` until it calls `owner.name`, and `when` agrees. It writes under `folder`."""
    original = getattr(owner, name)
    snapshot = folder.with_name(f"{folder.name}.snapshot")

    def deadly(*arguments, **keys):
        if not snapshot.exists() and when(*arguments):
            shutil.copytree(folder, snapshot, symlinks=True)
            raise Killed
        return original(*arguments, **keys)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, deadly)
        action()
    shutil.rmtree(folder)
    snapshot.rename(folder)
