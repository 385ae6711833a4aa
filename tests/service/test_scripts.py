"""Services that System V scripts or OpenRC run."""
import subprocess
from pathlib import Path

import pytest

from box import sh, wait_until, write

# Its daemon keeps the script's output and process group, as a careless one does.
SYSV_SCRIPT = """
    #!/bin/sh
    ### BEGIN INIT INFO
    # Provides: web
    # Default-Start: 2 3 4 5
    # Default-Stop: 0 1 6
    ### END INIT INFO
    [ "$1" = status ] || echo "$1" >>/w/log
    case $1 in
    start)
        [ ! -e /w/broken ] || { echo 'bad configuration'; exit 1; }
        web-daemon &
        echo $! >/run/web.pid ;;
    stop) kill "$(cat /run/web.pid)" && rm /run/web.pid ;;
    status) kill -0 "$(cat /run/web.pid)" ;;
    esac
    """
DAEMON = """
    #!/bin/sh
    while read -r word </run/web.fifo; do
        echo "$word" && touch "/run/web.$word"
    done
    """
OPENRC_SCRIPT = """
    #!/sbin/openrc-run
    extra_started_commands=reload
    start() { [ ! -e /w/broken ] && echo start >>/w/log; }
    stop() { echo stop >>/w/log; }
    reload() { echo reload >>/w/log; }
    """
WATCHING = """
    changed: test.succeed_with_changes
    web: {service.running: [watch: [test: changed], %s]}
    """


@pytest.fixture
def sysv(box):
    sh("rm -f /usr/bin/systemctl /etc/init.d/* /etc/rc?.d/*; mkfifo /run/web.fifo")
    write("/etc/init.d/web", SYSV_SCRIPT).chmod(0o755)
    write("/usr/bin/web-daemon", DAEMON).chmod(0o755)


@pytest.fixture(scope="session")
def openrc_packages(tmp_path_factory):
    """Installing these would change how this machine boots, so they are only downloaded."""
    folder = tmp_path_factory.mktemp("openrc")
    subprocess.run(["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", "openrc",
                    "librc1", "libeinfo1"], cwd=folder, check=True)
    return [path.read_bytes() for path in folder.glob("*.deb")]


@pytest.fixture
def openrc(openrc_packages, box):
    for package in openrc_packages:
        write("/tmp/package.deb", package)
        sh("dpkg-deb --fsys-tarfile /tmp/package.deb | tar -x -C / --keep-directory-symlink")
    sh("""
        rm -rf /etc/init.d/* /etc/runlevels
        mkdir -p /run/openrc /etc/runlevels/default /etc/runlevels/boot
        printf default >/run/openrc/softlevel
        echo rc_controller_cgroups=NO >/etc/rc.conf
        rc-update --update""")
    write("/etc/init.d/web", OPENRC_SCRIPT).chmod(0o755)


def log():
    return sh("cat /w/log", check=False).split()


def converge(box, function, **arguments):
    return box.converge(function, "web", **arguments,
                        watch=lambda: sh("cat /w/log; ls -R /etc/rc?.d /etc/runlevels", False))


def test_sysv_service_is_started_and_stopped(box, sysv):
    assert converge(box, "service.running", enable=True) == {"web": True}
    assert list(Path("/etc/rc2.d").glob("S??web"))
    assert box.call("service.get_enabled") == box.call("service.get_running") == ["web"]
    assert converge(box, "service.dead") == {"web": False}
    converge(box, "service.disabled")
    assert list(Path("/etc/rc2.d").glob("K??web")) and log() == ["start", "stop"]
    assert box.call("service.status", "w*") == {"web": False}


def test_daemon_outlives_a_wiping_run_and_can_still_write(box, sysv):
    box.start_sshd()
    assert box.thinctl("-w", "box", "service.start", "web").status == 0
    sh("echo alive >/run/web.fifo")
    wait_until(Path("/run/web.alive").exists)


@pytest.mark.parametrize("arguments, action", [
    ("full_restart: True", "restart"), ("reload: True", "reload"),
    ("reload: True, force: True", "force-reload")])
def test_watch(box, sysv, arguments, action):
    box.apply(WATCHING % arguments)
    assert box.apply(WATCHING % arguments, "test=True").states["web"]["result"] is None
    assert box.apply(WATCHING % arguments).states["web"]["changes"] == {"web": True}
    assert log() == ["start", action]


@pytest.mark.parametrize("enable", [True, False])
def test_watch_restarts_although_the_state_enables_or_disables(box, sysv, enable):
    box.apply(WATCHING % f"enable: {not enable}")
    dry = box.apply(WATCHING % f"enable: {enable}", "test=True").states["web"]["comment"]
    assert "Would restart" in dry and "able the service" in dry
    assert box.apply(WATCHING % f"enable: {enable}").states["web"]["result"] is True
    assert log() == ["start", "restart"] and box.call("service.enabled", "web") is enable


def test_what_cannot_be_confirmed_fails(box, sysv):
    write("/etc/init.d/web", """
        #!/bin/sh
        case $1 in restart) echo 3 >/w/status ;; status) exit "$(cat /w/status)" ;; esac
        """)
    write("/w/status", "0")
    assert "is not running" in box.apply(WATCHING % "reload: False").states["web"]["comment"]
    write("/w/status", "4")
    assert "status" in box.fails("service.dead", "web")


def test_sysvinit_is_used_although_systemd_is_installed(box, sysv):
    write("/usr/bin/systemctl", "#!/bin/sh\nexit 1\n").chmod(0o755)
    assert box.call("service.offline") is True
    sh("mkfifo /run/initctl")
    converge(box, "service.running")


def test_an_image_gets_what_happens_at_boot_and_nothing_is_started(box, sysv):
    write("/usr/bin/systemctl", "#!/bin/sh\nexit 0\n").chmod(0o755)
    assert box.converge("service.running", "web", enable=True) == {"web": True}
    assert list(Path("/etc/rc2.d").glob("S*web")) and not Path("/w/log").exists()
    assert box.state("service.dead", "web")["result"] is True
    box.call("service.start", "web")
    assert "is running" in box.fails("service.dead", "web")


def test_functions(box, sysv):
    for function in ["service.start", "service.restart", "service.reload", "service.force_reload",
                     "service.zap", "service.enable"]:
        assert box.call(function, "web") is True
    assert box.state("service.mod_watch", "web", sfun="running")["changes"] == {"web": True}
    assert box.call("service.disable", "web") is box.call("service.stop", "web") is True
    assert log() == ["start", "restart", "reload", "force-reload", "zap", "restart", "stop"]
    assert box.call("service.disabled", "web") is True


def test_signature_replaces_the_status(box, sysv):
    box.spawn("sleep", "4242")
    assert not box.state("service.running", "web", sig="^sleep 42+")["changes"]
    assert box.call("service.status", "web", "only-in-these-arguments") is False
    assert "not running" in box.fails("service.running", "web", sig="no-such-process")
    box.start_sshd()
    assert box.thinctl("--out=json", "box", "service.status", "web", "sbin/ssh[d]").value is True


def test_failures(box, sysv):
    write("/w/broken", "")
    assert "bad configuration" in box.fails("service.running", "web", enable=True)
    assert box.call("service.enabled", "web") is True
    failed = box.local("service.start", "web")
    assert failed.status != 0 and failed.value is False and "bad configuration" in failed.stderr
    assert "no service" in box.fails("service.running", "nothing")
    assert box.state("service.running", "nothing", test=True)["result"] is None
    assert box.state("service.dead", "nothing")["result"] is True
    assert "not the name" in box.fails("service.running", "../../bin/true")
    assert "'enable'" in box.fails("service.running", "web", enabled=True)
    assert "needs systemd" in box.fails("service.masked", "web")


def test_chkconfig(box, sysv):
    """Debian has no chkconfig, so a stand-in makes the link."""
    sh("rm /usr/sbin/update-rc.d; mkdir -p /etc/rc.d/rc3.d")
    write("/usr/sbin/chkconfig", """
        #!/bin/sh
        case $2 in
        on) ln -s "../init.d/$1" "/etc/rc.d/rc3.d/S50$1" ;;
        off) rm "/etc/rc.d/rc3.d/S50$1" ;;
        esac
        """).chmod(0o755)
    assert converge(box, "service.enabled") == converge(box, "service.disabled") == {"web": True}


def test_openrc(box, openrc):
    converge(box, "service.running", enable=True)
    assert box.call("service.get_enabled") == {"web": ["default"]}
    box.apply(WATCHING % "reload: True")
    converge(box, "service.enabled", runlevels=["boot"])
    assert box.call("service.get_all") == {"web": ["boot"]}
    converge(box, "service.dead", enable=False)
    assert box.call("service.get_disabled") == ["web"] and log() == ["start", "reload", "stop"]
    write("/w/broken", "")
    assert "failed to start" in box.fails("service.running", "web")
