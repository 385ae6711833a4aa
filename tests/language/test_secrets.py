"""Secrets stay out of output and records, and harmless text stays in."""
import base64
import hashlib
import json
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml

from box import sh, wait_until, write
from records import DEFAULT_DIR, recorded_text as records

MASK = "**********"
SECRET = "Tr0ub@dor&3 xyz/Qq9"
PILLAR = yaml.safe_dump({"db": {"user": "robert", "host": "db.example.test", "Password": SECRET}})


@pytest.fixture(autouse=True)
def without_earlier_records(box):
    """The tests share the master's cache."""
    sh(f"rm -rf {DEFAULT_DIR}")


def agents():
    return sh("pgrep -f '^gpg-agent.*/w/keys'", check=False).split()


def encrypt(*texts):
    """Leaves no agent running."""
    messages = sh("""
        export GNUPGHOME=/w/keys; mkdir -m 700 /w/keys
        gpg -q --batch --passphrase '' --quick-generate-key k@example.test future-default default
        gpgconf --kill all
        for text in %s; do
            printf $text | gpg -q --batch --armor --encrypt -r k@example.test; printf '|'
        done""" % " ".join(texts))
    wait_until(lambda: not agents())
    return messages.split("|")[:-1]


def shown_and_written(box, expression):
    """Writes the value of an expression to a file. Returns the diff's added text and the file's."""
    write("/w/out", "\n")
    state = box.apply(f"""
        {{% set db = pillar.db %}}{{% set pw = db.Password %}}
        /w/out: {{file.managed: [contents: {{{{ ({expression}) | string | json }}}}]}}
        """).states["/w/out"]
    added = [line[1:] for line in state["changes"]["diff"].splitlines()[3:] if line[0] == "+"]
    return "\n".join(added), Path("/w/out").read_text().removesuffix("\n")


def test_what_is_made_of_a_secret_is_masked_and_its_neighbours_are_not(box):
    # Each has a run of its own, or one case could be masked thanks to another.
    box.pillar(PILLAR)
    encoded = base64.b64encode(SECRET.encode()).decode()
    for expression, written in {
        "pw | urlencode": quote(SECRET),
        "pw | base64_encode": encoded,
        "salt['hashutil.base64_b64encode'](pw)": encoded,
        "pw | sha256 | upper": hashlib.sha256(SECRET.encode()).hexdigest().upper(),
        "(db.user ~ ':' ~ pw) | base64_encode":
            base64.b64encode(f"robert:{SECRET}".encode()).decode(),
        "pw[2:8]": SECRET[2:8],
        "'%.7s' % pw": SECRET[:7],
        "'{:.7}'.format(pw)": SECRET[:7],
        "pw.split('&')[0]": "Tr0ub@dor",
        "pw | replace('0', 'o')": SECRET.replace("0", "o"),
        "pw | list | reverse | join": SECRET[::-1],
        "[pw] | map('lower') | first": SECRET.lower(),
        "pw.encode('utf-16-be').hex()": SECRET.encode("utf-16-be").hex(),
        "salt['cmd.run']('rev', stdin=pw)": SECRET[::-1],
    }.items():
        assert shown_and_written(box, expression) == (MASK, written), expression
    for expression, shown in {
        "[pw | length, pw is string, pw.startswith('T')]": "[19, True, True]",
        "db | urlencode": f"Password={MASK}&host=db.example.test&user=robert",
        "db | json | upper":
            f'{{"PASSWORD": "{MASK}", "HOST": "DB.EXAMPLE.TEST", "USER": "ROBERT"}}',
        "db | yaml": f"{{Password: {MASK}, host: db.example.test, user: robert}}",
        "salt['slsutil.merge'](db, {'port': 'default'}).values() | join(' ')":
            f"{MASK} db.example.test robert default",
        "('pg://robert:' ~ pw ~ '@server').split('@') | last": "server",
        "('postgres://' ~ pw)[:5]": "postg",
        "salt['slsutil.renderer'](string='a: plain text', unused=pw).a": "plain text",
    }.items():
        assert shown_and_written(box, expression)[0] == shown, expression
    assert "Tr0ub" not in records()


def test_a_secret_that_the_host_quotes_or_a_template_escapes_is_masked(box):
    box.pillar(json.dumps({"token": "Qq9 'é\"\\\t<Zz8"}))
    sh("echo '{}' | tee /w/json /w/yaml >/w/html")
    box.tree({"html": "{% autoescape true %}{{ pillar.token }}{% endautoescape %}\n"})
    run = box.apply("""
        /w/json: {file.serialize: [dataset: {a: {{ pillar.token | json }} }, serializer: json]}
        /w/yaml: {file.serialize: [dataset: {a: {{ pillar.token | json }} }, serializer: yaml]}
        /w/html: {file.managed: [source: 'salt://html', template: jinja]}
        command: {cmd.run: [name: {{ ('echo ' ~ pillar.token | quote) | json }}]}""")
    assert run.status == 0 and all(MASK in str(state["changes"]) for state in run.states.values())
    assert "Qq9" not in run.said and "Zz8" not in run.said
    assert json.loads(Path("/w/json").read_text()) == {"a": "Qq9 'é\"\\\t<Zz8"}


def test_what_the_host_makes_of_a_secret_is_masked(box):
    phrase = " ".join(f"Qq9word{n}" for n in range(20))
    box.pillar(json.dumps({"tokens": ["Qq9-first", phrase, "Qq9äöüZz8", "Qq9-in-a-file",
                                      "Qq9ткаZz8"]}))
    box.tree({"t.sls": """
        {% set pw, phrase, accented = pillar.tokens[:3] %}
        hash: {module.run: [shadow.gen_password: [{{ pw }}]]}
        fork: {module.run: [cmd.run_all: ['rev; date -Y', stdin: {{ pw }}, python_shell: true,
                                          success_retcodes: [1]], parallel: true]}
        write: {module.run: [file.write: [/w/written, {{ pw }}]]}
        /w/slot: {file.managed: [contents: '__slot__:salt:shadow.gen_password({{ pw }})']}
        /w/folded: {file.serialize: [dataset: {a: {{ phrase }}, b: plain words}]}
        /w/latin: {file.managed: [contents: 'the password is {{ accented }}', encoding: latin-1]}
        /w/dos: {file.managed: [contents: 'the password is {{ pillar.tokens[4] }}',
                                encoding: cp866]}
        /w/lossy: {file.managed: [contents: 'the password is {{ accented }}', encoding: ascii,
                                  encoding_errors: replace]}
        /w/decoded: {file.decode: [encoded_data: {{ pw | base64_encode }}]}
        cat /w/there: cmd.run"""})
    for detached in (False, True):
        sh("cd /w; echo Previous | tee slot folded latin dos lossy >decoded")
        write("/w/there", "Qq9-in-a-file")
        if detached:
            job = box.call("--async", "state.apply", "t")
            results = box.call("jobs.lookup", job, "wait=True")["return"]
        else:
            results = box.call("state.apply", "t")
        changes = {state["__id__"]: state["changes"] for state in results.values()}
        for text in ("Qq9", "9qQ", "Zz8", "$6$", "Previous"):
            assert text not in str(results) + records()
        assert changes["hash"] == {"shadow.gen_password": MASK}
        assert "invalid option" in changes["fork"]["cmd.run_all"]["stderr"]
        assert changes["write"] == {"file.write": 'Wrote 1 lines to "/w/written"'}
        assert f"+a: {MASK}\n+  {MASK}\n" in changes["/w/folded"]["diff"]
        assert "+b: plain words\n" in changes["/w/folded"]["diff"]
        for name in ("/w/latin", "/w/dos", "/w/lossy"):
            assert f"+the password is {MASK}\n" in changes[name]["diff"]
        assert changes["/w/decoded"] == {"old": MASK, "new": MASK}
        assert Path("/w/slot").read_text().startswith("$6$")
        assert yaml.safe_load(Path("/w/folded").read_text())["a"] == phrase
        assert Path("/w/latin").read_text("latin-1") == "the password is Qq9äöüZz8\n"


def test_a_path_or_number_is_a_secret_only_if_its_key_names_one(box):
    box.pillar("""
        shown:
          token_file: /etc/app/token
          token_ttl: 31536000
          secret: {source: 'salt://app/key.pem'}
        hidden:
          db_password: 987654321012
          token: [/etc/Qq9Zz8]
          secret_path: /hook/Qq9
          secrets: {key: /etc/Qq9+Zz8=}""")
    run = box.apply("""
        {% for name in ('shown', 'hidden') %}
        {{ name }}: {module.run: [pillar.get: [{{ name }}]]}
        {% endfor %}""")
    assert run.states["shown"]["changes"]["pillar.get"] == {
        "token_file": "/etc/app/token", "token_ttl": 31536000,
        "secret": {"source": "salt://app/key.pem"}}
    assert run.states["hidden"]["changes"]["pillar.get"] == {
        "db_password": MASK, "token": [MASK], "secret_path": MASK, "secrets": {"key": MASK}}


REPLACING = """
    {% set pw = pillar.db.Password %}
    /w/managed: {file.managed: [contents: ['port = 81', 'pw = {{ pw }}']]}
    /w/replace: {file.replace: [pattern: 'pw = .*', repl: 'pw = {{ pw }}']}
    /w/keyvalue: {file.keyvalue: [key: pw, value: '{{ pw }}', separator: ' = ']}
    /w/line: {file.line: [match: 'pw =', content: 'pw = {{ pw }}', mode: replace]}
    /w/ini: {ini.options_present: [sections: {s: {pw: '{{ pw }}', port: 81}}]}
    /w/json:
      file.serialize: [dataset: {s: {pw: '{{ pw }}'}}, serializer: json, merge_if_exists: true]
    pw: {grains.present: [value: '{{ pw }}']}
    git: {git.config_set: [name: s.pw, value: '{{ pw }}', global: true]}
    PW: {cron.env_present: [value: '{{ pw }}']}
    cron: {cron.present: [name: 'job {{ pw }}', identifier: job]}
    environ: {environ.setenv: [name: PW, value: '{{ pw }}']}
    """


def write_previous_secrets():
    sh(r"""
        printf 'port = 80\npw = PreviousSecret\n' | tee /w/managed /w/replace /w/line >/w/keyvalue
        { echo '[s]'; cat /w/managed; } >/w/ini
        echo '{"s": {"pw": "PreviousSecret"}}' >/w/json
        mkdir -p /etc/salt; echo 'pw: PreviousSecret' >/etc/salt/grains
        git config --global s.pw PreviousSecret
        printf '%s\n' '# Lines below here are managed by Salt, do not edit' PW=PreviousSecret \
            '# SALT_CRON_IDENTIFIER:job' '* * * * * job PreviousSecret' | crontab -""")


def test_the_value_that_a_secret_replaces_is_masked(box):
    box.pillar(PILLAR)
    write_previous_secrets()
    for test in (True, False):
        run = box.apply(REPLACING, f"test={test}")
        assert run.status == 0, run.said
        assert "Previous" not in run.said + records() and "Tr0ub" not in run.said + records()
        assert f"-port = 80\n-{MASK}\n+port = 81\n" in run.states["/w/managed"]["changes"]["diff"]
    assert run.states["/w/ini"]["changes"]["s"] == {"pw": {"before": MASK, "after": MASK},
                                                    "port": {"before": "80", "after": "81"}}
    assert Path("/w/managed").read_text() == f"port = 81\npw = {SECRET}\n"


def test_no_outputter_log_or_detached_job_holds_a_secret(box):
    box.pillar(PILLAR)
    box.tree({"t.sls": """
        {% set encoded = pillar.db.Password | base64_encode %}
        {% do salt['log.warning']('it is ' ~ encoded) %}
        /w/out: {file.managed: [contents: 'pw = {{ encoded }}']}
        'echo {{ encoded }}; false': cmd.run"""})
    encoded = base64.b64encode(SECRET.encode()).decode()
    for outputter in ("highstate", "yaml", "events"):
        write("/w/out", "pw = PreviousSecret\n")
        run = box.thinctl("--local", f"--out={outputter}", "--out-file=/w/shown", "-l", "debug",
                          "--log-file=/w/log", "state.apply", "t")
        said = run.said + sh("cat /w/shown /w/log") + records()
        assert f"it is {MASK}" in said and encoded not in said and "Previous" not in said
    write("/w/out", "pw = PreviousSecret\n")
    assert box.local("--async", "state.apply", "t").status == 0
    stored = wait_until(lambda: sh("grep -rla retcode /var/tmp/.thinctl-job-*", check=False))
    said = Path(stored).read_bytes().decode(errors="replace")
    assert MASK in said and encoded not in said and "Previous" not in said


def test_plain_pillar_is_shown_on_purpose_but_never_recorded(box):
    box.pillar("""
        API_Tokens: [{deep: [listed-value]}]
        password: 7-bytes
        pin: only-by-setting""")
    show = """
        a:
          test.configurable_test_state:
            - comment: {{ pillar.API_Tokens[0].deep[0] }} {{ pillar.password }} {{ pillar.pin }}"""
    assert box.apply(show).states["a"]["comment"] == f"{MASK} 7-bytes only-by-setting"
    assert box.call("pillar.get", "API_Tokens") == [{"deep": ["listed-value"]}]
    assert "listed-value" in str(box.call("state.show_sls", "t"))
    assert "listed-value" not in records()
    box.configure(secret_pillar=["PIN"])
    assert box.apply(show).states["a"]["comment"] == f"listed-value 7-bytes {MASK}"


def test_pillar_on_the_command_line_is_not_recorded_and_not_repeated(box):
    run = box.apply("'{{ pillar.secret }}': test.fail_without_changes",
                    r'pillar={secret: "given\x2dvalue", colour: turquoise}')
    assert list(run.states) == [MASK]
    assert "given" not in records() and "turquoise" in records()
    retry = box.thinctl("--retry-failed")
    assert retry.status == 64 and "held a secret" in retry.stderr


def test_an_argument_that_is_a_secret_is_not_recorded(box):
    box.local("shadow.set_password", "nobody-at-all", "Qq9-hash")
    box.local("state.single", "user.present", "name=ann", "password=Zz8-hash", "test=True")
    assert box.call("shadow.gen_password", "Qq9-typed").startswith("$6$")
    job = box.call("--async", "shadow.gen_password", "Qq9-typed")
    assert box.call("jobs.lookup", job, "wait=True")["return"] == MASK
    assert "-hash" not in records() and "$6$" not in records()
    assert "nobody-at-all" in records() and "name=ann" in records()


def test_an_error_quotes_no_secret(box):
    box.pillar("db:\n  password: unquoted: Qq9-Zz8\n")
    run = box.apply("a: test.nop")
    assert "main.sls:2" in run.said and "Qq9" not in run.said + records()
    box.pillar(PILLAR)
    run = box.apply("a: [{{ pillar.db.Password }}%s}" % ("x" * 88))
    assert "t.sls:1" in run.said and "Qq9" not in run.said


def test_a_secret_of_another_host_is_masked_when_it_comes_from_the_mine(box):
    box.pillar("""
        {% if grains.id == 'one' %}
        join_token: Qq9-of-one
        mine_functions: {token: [{mine_function: pillar.get}, join_token]}
        {% endif %}""")
    box.start_sshd(one="127.0.0.1", two="127.0.0.1")
    box.tree({"t.sls": "echo {{ salt['mine.get']('one', 'token').one }}: cmd.run"})
    run = box.thinctl("two", "state.apply", "t", "--out=json")
    assert run.states[f"echo {MASK}"]["changes"]["stdout"] == MASK


def test_results_keep_their_keys_and_stay_apart(box):
    box.pillar("tokens: [succeed_without_changes, __run_num__, start_time, first-one, other-one]")
    run = box.apply("{first-one: test.succeed_without_changes, "
                    "other-one: test.succeed_without_changes}")
    assert list(run.value) == [f"test_|-{MASK}_|-{MASK}{suffix}_|-succeed_without_changes"
                               for suffix in ("", " (2)")]
    assert all({"__run_num__", "start_time"} <= set(state) for state in run.value.values())
    job = box.call("--async", "state.apply", "t")
    wait_until(lambda: sh("grep -la retcode /var/tmp/.thinctl-job-*", check=False))
    assert list(box.call("jobs.lookup", job)["return"]) == list(run.value)


def test_thousands_of_secrets_are_all_masked(box):
    count = 5000
    users = {f"u{n}": {"token": f"same-start-{n:05}"} for n in range(count)}
    box.pillar(json.dumps({"users": users}))
    box.tree({"all": """
        {% for name in pillar.users %}{{ pillar.get('users').get(name).token | upper }}
        {% endfor %}"""})
    write("/w/all", "PreviousSecret\n" * count)
    run = box.apply("/w/all: {file.managed: [source: 'salt://all', template: jinja]}")
    # The diff is cut short before it gets to the added lines.
    assert "Previous" not in run.said and run.states["/w/all"]["changes"]["diff"].count(MASK) > 1000
    run = box.apply("tr A-Z a-z </w/all: cmd.run")
    assert run.states["tr A-Z a-z </w/all"]["changes"]["stdout"].split() == [MASK] * count


def test_only_a_gpg_agent_that_thinctl_started_is_stopped(box):
    box.pillar(("#!yaml|gpg\n" + json.dumps(dict(zip("ab", encrypt("s3cret", "other"))))).encode())
    box.configure(gpg_keydir="/w/keys")
    assert box.call("pillar.items") == {"a": "s3cret", "b": "other"}
    assert not agents()

    write("/usr/local/bin/gpg", """
        #!/bin/sh
        pgrep -f '^gpg-agent' >/w/seen
        kill -KILL $PPID $(ps -o ppid= $PPID)""").chmod(0o755)
    assert box.local("pillar.items").status != 0
    assert Path("/w/seen").read_text()
    wait_until(lambda: not agents())

    sh("rm /usr/local/bin/gpg; gpg-connect-agent --homedir /w/keys /bye")
    before = agents()
    assert box.call("pillar.get", "a") == "s3cret"
    assert agents() == before != []
