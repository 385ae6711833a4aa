"""Any Linux: shells, locales, awkward mounts, BusyBox and other architectures."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from box import CONFIG, THINCTL, sh, write
from transport.support import allow_sudo, await_no_traces, traces

NOISE = "echo welcome; printf 'no newline, and no prompt:'\n"
RC_FILES = {"sh": None, "bash": ".bashrc", "zsh": ".zshenv", "tcsh": ".tcshrc",
            "fish": ".config/fish/config.fish"}
JOB = """
    /w/f: {file.managed: [source: salt://f.jinja, template: jinja, mode: 640]}
    /w/d: {file.directory: [require: [/w/f]]}
    cat /w/f: {cmd.run: [onchanges: [/w/f]]}"""
TREE = {"t.sls": JOB, "f.jinja": "{{ grains.cpuarch }} {{ salt['cmd.run']('echo hello') }}"}


def apply(box, *words):
    run = box.thinctl("box", "state.apply", "t", "--out=json", *words)
    assert run.status == 0, run.said
    return run


@pytest.mark.parametrize("sudo", [False, True])
@pytest.mark.parametrize("shell", RC_FILES)
def test_a_login_shell_with_noisy_start_up_files(box, shell, sudo):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy", "sudo": sudo,
                        "sudo_passwd": "open sesame"})
    allow_sudo("ALL")
    if RC_FILES[shell]:
        write(Path("/home/deploy", RC_FILES[shell]), NOISE)
    sh(f"chown -R deploy /home/deploy /w; usermod -s {shutil.which(shell)} deploy")
    box.tree(TREE)
    apply(box)
    assert "sent the thin" not in apply(box, "-w", "-l", "info").stderr
    assert box.thinctl("box", "-r", "echo raw", "--out=json").value["stdout"].endswith("raw\n")
    assert not os.listdir("/var/tmp")


@pytest.mark.parametrize("sh_is", ["dash", "bash", "busybox"])
@pytest.mark.parametrize("mask", ["000", "0277"])
def test_any_sh_umask_and_locale(box, sh_is, mask):
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    sh("localedef -i de_DE -f ISO-8859-1 de_DE; usermod -s /bin/bash deploy")
    write("/home/deploy/.bashrc", f"umask {mask}; export LC_ALL=de_DE LANGUAGE=de:zh_CN\n")
    sh(f"ln -sf {shutil.which(sh_is)} /bin/sh")
    before = traces()
    for words in ([], ["-w"]):
        run = box.thinctl("box", "cmd.run", "umask; stat -c %a /var/tmp/.deploy_*", "--out=json",
                          *words)
        assert run.value.split() == [mask.zfill(4), "700"]
    await_no_traces(before)


def test_a_host_with_only_busybox(box):
    if "libasan" in sh("ldd /opt/thinctl/thinctl-agent", check=False):
        pytest.skip("the sanitizers' agent is not static")
    box.start_sshd(box={"host": "127.0.0.1", "user": "deploy"})
    sh("""
        mkdir -p /jail/bin /jail/dev /jail/etc /jail/w /jail/var/tmp; chmod 1777 /jail/var/tmp
        cp --parents $(ldd /bin/busybox | grep -o '/[^ ]*') /jail; cp /bin/busybox /jail/bin
        chroot /jail /bin/busybox --install -s /bin; cp -a /dev/null /jail/dev
        grep deploy /etc/passwd >/jail/etc/passwd; chown deploy /jail/w""")
    box.restart_sshd("Match User deploy\nChrootDirectory /jail")
    box.tree(TREE)
    for words in ([], ["-w"]):
        apply(box, *words)
    assert Path("/jail/w/f").read_text().endswith("hello") and not os.listdir("/jail/var/tmp")


@pytest.mark.parametrize("spoil, reason", [
    ("mount -o remount,noexec", "noexec"),
    ("mount -o remount,ro", "Read-only"),
    ("mount -o remount,size=200k", "it is full"),
    ("mount -o remount,size=2000k", "it is full"),
])
def test_other_temporary_directories_are_tried_and_each_refusal_is_explained(box, spoil, reason):
    box.start_sshd()
    sh(f"mount -t tmpfs x /dev/shm; {spoil} /var/tmp")
    box.tree(TREE)
    apply(box)
    assert "sent the thin" not in apply(box, "-l", "info").stderr
    assert len(os.listdir("/tmp")) == 1 and not os.listdir("/var/tmp")
    apply(box, "-w")
    assert not os.listdir("/tmp")
    sh(f"""cp -a /root/.ssh /w; mount -t tmpfs -o mode=700 x /root; cp -a /w/.ssh /root
           for dir in /tmp /root /dev/shm; do {spoil} $dir; done""")
    before = traces()
    said = box.thinctl("box", "test.ping", "--out=json").value["stderr"]
    assert [reason in part for part in said.split(";")[:4]] == [True] * 4, said
    await_no_traces(before)


def test_a_chosen_directory_is_never_replaced(box):
    box.configure(thin_dir="/var/tmp/mine")
    sh("mount -o remount,noexec /var/tmp")
    run = box.local("test.ping")
    assert run.status == 20 and "/var/tmp/mine: it is mounted noexec" in run.stdout
    assert not os.listdir("/var/tmp") and not os.listdir("/tmp")


@pytest.mark.parametrize("spoil", ["chmod 777 /w/a", "chown nobody /w/a", "chmod 777 /w/a/thin",
                                   "chown nobody /w/a/thin",
                                   "setfacl -m u:nobody:rwx /w/a",
                                   "mv /w/a/thin /w/b; ln -s /w/b /w/a/thin",
                                   "mkdir -m 777 /w/o; mv /w/a /w/o; ln -s /w/o/a /w/a"])
def test_a_chosen_directory_that_others_control_is_left_alone(box, spoil):
    box.configure(thin_dir="/w/a/thin")
    box.call("test.ping")
    sh(spoil)
    before = sh("find /w -printf '%p %T@\\n'")
    assert box.local("-w", "test.ping").status == 20
    assert sh("find /w -printf '%p %T@\\n'") == before


@pytest.mark.parametrize("spoil", ["truncate -s 1000 */agent", "rm */agent", "rm -r *",
                                   "mv thinctl-thin-* thinctl-thin-" + "0" * 64])
def test_a_cached_thin_repairs_itself(box, spoil):
    box.call("test.ping")
    whole = sh("cd /var/tmp/.root_*; sha256sum */*")
    sh(f"cd /var/tmp/.root_*; {spoil}")
    assert box.call("test.ping") is True
    assert sh("cd /var/tmp/.root_*; sha256sum */*") == whole


def pretend(system):
    write("/w/bin/uname", f"#!/bin/sh\necho {system}\n").chmod(0o755)
    write(CONFIG / "roster", "box: {host: 127.0.0.1, set_path: '/w/bin:$PATH'}")


@pytest.mark.parametrize("system", ["FreeBSD amd64", "Linux riscv64"])
def test_an_unsupported_system_gets_one_line_and_no_upload(box, system):
    box.start_sshd()
    pretend(system)
    run = box.thinctl("box", "test.ping", "--out=json", "-l", "info")
    assert run.value["stderr"].startswith(f"the host is {system}, and this thinctl has thins only")
    assert "\n" not in run.value["stderr"] and "sent the thin" not in run.stderr
    assert not os.listdir("/var/tmp")


@pytest.mark.parametrize("arch, machine", [("aarch64", "aarch64"), ("armhf", "armv7l")])
def test_another_architecture_under_qemu(box, arch, machine):
    if not Path(f"/opt/thinctl/thinctl-agent-{arch}").exists():
        pytest.skip("contrib/cross-thins has not built this agent")
    box.tree({**TREE, "a.sls": "/w/a: {archive.extracted: [source: salt://a.tar.xz]}"})
    sh("tar -cJf /srv/salt/a.tar.xz -C /srv config")
    write("/w/bin/uname", f"#!/bin/sh\necho Linux {machine}\n").chmod(0o755)
    command = [*box.emulating(arch), "env", "PATH=/w/bin:" + os.environ["PATH"], THINCTL,
               "--local", "state.apply", "t,a", "-l", "info"]
    for words, uploads in (([], 1), (["-w"], 0)):
        done = subprocess.run(command + words, capture_output=True, text=True)
        assert done.returncode == 0 and done.stderr.count("sent the thin") == uploads, done
    assert Path("/w/f").read_text() == f"{machine} hello" and Path("/w/a/config/master").exists()
    assert not os.listdir("/var/tmp")
