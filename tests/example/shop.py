"""Working on a copy of contrib/example/shop in /w/site."""
import http.client
import ssl
import subprocess
from pathlib import Path

import yaml

from box import PATIENCE_SECONDS, THINCTL, Run

SITE = Path("/usr/src/contrib/example/shop")
ADDRESSES = yaml.safe_load((SITE / "roster").read_text())
NAME = "shop.example.com"


def thinctl(*words):
    done = subprocess.run([THINCTL, "--out=json", *words], cwd="/w/site", capture_output=True,
                          text=True, stdin=subprocess.DEVNULL, timeout=PATIENCE_SECONDS)
    run = Run(done.returncode, done.stdout, done.stderr)
    assert run.status == 0, run.said
    assert "change me" not in run.said and '"warnings"' not in run.said
    return run


def pages():
    """The answers to two requests, of which the balancer gives one to each web host."""
    context = ssl.create_default_context(cafile="/etc/pki/shop/public/ca.crt")
    connection = http.client.HTTPSConnection(NAME, context=context, timeout=PATIENCE_SECONDS)
    answers = []
    for _ in range(2):
        connection.request("GET", "/")
        answers.append(connection.getresponse().read().decode())
    return sorted(answers)
