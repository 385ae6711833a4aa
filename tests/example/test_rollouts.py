"""The commands of docs/rollouts.md, in their order, while a client polls the shop."""
import re
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

from box import PATIENCE_SECONDS, THINCTL, sh, wait_until, write
from example.shop import NAME, SITE, pages, thinctl

GUIDE = Path("/usr/src/docs/rollouts.md").read_text()
SCRIPT = Path("/w/site/states/web/shop.cgi.jinja")


@contextmanager
def polling(box):
    """Afterwards, the set has the first line of each answer, and every error of curl's."""
    answers, log = set(), write("/w/answers", "")
    client = box.spawn("sh", "-c", f"""
        while [ ! -e /w/enough ]; do
            curl -sS --cacert /etc/pki/shop/public/ca.crt https://{NAME}/ 2>&1 | sed 1q
        done >{log}; rm /w/enough""")
    wait_until(log.read_text)
    yield answers
    write("/w/enough", "")
    client.wait()
    answers.update(log.read_text().splitlines())


def set_version(version):
    sh(f"sed -i \"s/version: .*/version: '{version}'/\" /w/site/pillar/shop.sls")


def versions():
    return [answer.partition("\n")[0] for answer in pages()]


def test_the_guide_releases_the_shop_and_no_request_fails(box, hosts):
    commands = re.findall(r"^    thinctl (.*)$", GUIDE, re.M)
    dry_run, release, show, retry, history, waves = commands

    def follow(command, status=0):
        done = subprocess.run([THINCTL, *shlex.split(command)], cwd="/w/site", text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, timeout=PATIENCE_SECONDS)
        assert done.returncode == status and "change me" not in done.stdout, done.stdout
        return done.stdout

    sh(f"cp -r {SITE} /w/site")
    assert re.search(r"```yaml\n(.*?)```", GUIDE, re.S)[1] in (
        SITE / "states/orch/release.sls").read_text()
    thinctl("--local", "state.apply", "ca")
    thinctl("*", "state.apply")

    with polling(box) as answers:
        set_version("2.0")
        assert "shop 2.0 on web2" in follow(dry_run)
        follow(release)
    assert answers <= {f"shop {v} on web{n}" for v in ("1.0", "2.0") for n in (1, 2)}
    assert versions() == ["shop 2.0 on web1", "shop 2.0 on web2"]

    working = SCRIPT.read_text()
    untouched = sh("stat -c '%i %z' /w/web2/srv/shop/shop.cgi")
    with polling(box) as answers:
        set_version("3.0")
        SCRIPT.write_text(working.replace("from products", "from goods"))
        failure = follow(release, status=20)
        assert "the status is 500" in failure and "Cannot be undone" not in failure
        assert "drained" in follow(show)
        assert "2.0" in Path("/w/web1/srv/shop/shop.cgi").read_text()
        assert sh("stat -c '%i %z' /w/web2/srv/shop/shop.cgi") == untouched
        assert "no other web host" in follow("lb1 cmd.run 'shop-member drain web2'", status=20)
        hosts["lb1"].run("systemctl", "reload", "apache2")
        assert versions() == ["shop 2.0 on web2"] * 2

        SCRIPT.write_text(working)
        follow(re.sub(r"\d+", re.search(r"--retry-failed (\d+)", failure)[1], retry))
    assert answers <= {f"shop {v} on web{n}" for v in ("2.0", "3.0") for n in (1, 2)}
    assert versions() == ["shop 3.0 on web1", "shop 3.0 on web2"]
    assert follow(history).count("orch.release") >= 3

    set_version("4.0")
    follow(waves)
    assert versions() == ["shop 4.0 on web1", "shop 4.0 on web2"]
