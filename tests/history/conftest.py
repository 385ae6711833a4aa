import pytest

from box import sharing_thins
from history.support import CACHE


@pytest.fixture(autouse=True)
def own_cache(box):
    """Where the thin is already, but with a history of its own."""
    box.configure(cachedir=sharing_thins(CACHE))
