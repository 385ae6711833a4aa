import pytest

from box import sh
from history.support import CACHE


@pytest.fixture(autouse=True)
def own_cache(box):
    """Where the thin is already, but with a history of its own."""
    sh(f"mkdir -p {CACHE}/thinctl; "
       f"ln -s /var/cache/salt/master/thinctl/thin-v1 {CACHE}/thinctl")
    box.configure(cachedir=CACHE)
