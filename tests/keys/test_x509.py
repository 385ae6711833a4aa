"""x509 and tls, checked with openssl and with a real handshake."""
import contextlib
import json
import os
import ssl
from pathlib import Path

import yaml

from box import sh, write

AWKWARD = '-Smith, "J" + Söhne/O=x\\\n[v3]$HOME'
UP = {"host": "127.0.0.1"}


def sls(states):
    """From {ID: (function, arguments)}."""
    return ("#!yaml\n" + yaml.safe_dump(
        {name: {function: [{key: value} for key, value in arguments.items()]}
         for name, (function, arguments) in states.items()}, sort_keys=False)).encode()


def outcomes(run):
    return {name: (state["result"], bool(state["changes"])) for name, state in run.states.items()}


def converge(box, states):
    before = sh("find /w -type f -exec sha1sum {} + | sort")
    dry = box.apply(sls(states), "test=True")
    assert {state["result"] for state in dry.states.values()} == {None}, dry.said
    assert sh("find /w -type f -exec sha1sum {} + | sort") == before
    real = box.apply(sls(states))
    assert set(outcomes(real).values()) == {(True, True)}, real.said
    again = box.apply(sls(states))
    assert set(outcomes(again).values()) == {(True, False)}, again.said
    return real


def calls(box, expressions):
    """The values of several functions, from one run."""
    return yaml.safe_load(box.render("{{ [" + ", ".join(expressions) + "] | json }}"))


def authority():
    sh("""cd /w; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=CA \\
            -passout pass:open-sesame -keyout ca.key -out ca.crt -days 999 2>&1
          openssl genpkey -algorithm ed25519 -out web.key""")
    return {"signing_private_key": "/w/ca.key", "signing_cert": "/w/ca.crt",
            "signing_private_key_passphrase": "open-sesame"}


def handshake(certificate, key, name):
    server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.load_cert_chain(certificate, key)
    client = ssl.create_default_context(cafile="/w/ca.crt")
    client.verify_flags |= ssl.VERIFY_X509_STRICT
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    near = client.wrap_bio(down, up, server_hostname=name)
    far = server.wrap_bio(up, down, server_side=True)
    for end in (near, far, near, far):
        with contextlib.suppress(ssl.SSLWantReadError):
            end.do_handshake()
    near.write(b"hello")
    assert far.read() == b"hello"
    return dict(part[0] for part in near.getpeercert()["subject"])


def test_a_whole_authority(box):
    write("/usr/local/bin/openssl", '#!/bin/sh\necho "$@" >>/run/argv\nexec /usr/bin/openssl "$@"')
    os.chmod("/usr/local/bin/openssl", 0o755)
    ca = {"signing_private_key": "/w/ca.key", "signing_private_key_passphrase": "open-sesame"}
    signed = {**ca, "signing_cert": "/w/ca.crt"}
    states = {
        "/w/ca.key": ("x509.private_key_managed", {"bits": 2048, "passphrase": "open-sesame",
                                                   "cipher": "aes_128_cbc"}),
        "/w/ca.crt": ("x509.certificate_managed", {
            **ca, "commonName": "CA", "basicConstraints": "critical CA:true",
            "keyUsage": "critical cRLSign, keyCertSign", "subjectKeyIdentifier": "hash",
            "authorityKeyIdentifier": "keyid,issuer:always", "days_valid": 3650}),
        "/w/d/web.key": ("x509.private_key_managed", {"algo": "ec", "keysize": 521,
                                                      "makedirs": True, "user": "daemon"}),
        "/w/web.csr": ("x509.csr_managed", {
            "private_key": "/w/d/web.key", "CN": "web", "O": AWKWARD,
            "subjectAltName": ["DNS:web.test", "IP:2001:db8::1"]}),
        "/w/web.crt": ("x509.certificate_managed", {
            **signed, "csr": "/w/web.csr", "days_valid": 30, "append_certs": ["/w/ca.crt"],
            "authorityKeyIdentifier": "keyid,issuer:always", "extendedKeyUsage": "serverAuth"}),
        "/w/web.p12": ("x509.certificate_managed", {
            **signed, "private_key": "/w/d/web.key", "CN": "web", "encoding": "pkcs12",
            "pkcs12_passphrase": "open-sesame", "pkcs12_friendlyname": "-mine",
            "append_certs": ["/w/ca.crt"]}),
        "/w/rich.p7": ("x509.certificate_managed", {
            **signed, "public_key": "/w/d/web.key", "encoding": "pkcs7_der", "digest": "sha3_256",
            "subject": "CN=a\\,b+UID=7,C=NL", "serial_number": 2 ** 70,
            "not_before": "2020-01-02 03:04:05", "not_after": "2060-01-01 00:00:00",
            "basicConstraints": {"ca": True, "pathlen": 1, "critical": True},
            "nameConstraints": "critical,permitted;IP:10.0.0.0/9,excluded;email:.com",
            "authorityInfoAccess": "OCSP;URI:http://ocsp.test/", "noCheck": True,
            "crlDistributionPoints": [{"fullname": "URI:http://c.test/", "crlissuer": "DNS:c.test",
                                       "reasons": ["keyCompromise"]}, "URI:http://d.test/"],
            "certificatePolicies": {"1.2.3": ["http://cps.test", {
                "organization": "org", "noticeNumbers": [1, 2], "text": "hello"}]},
            "policyConstraints": "requireExplicitPolicy:3", "inhibitAnyPolicy": 0,
            "tlsfeature": "status_request", "copypath": "/w/copies", "prepend_cn": True}),
        "/w/ca.crl": ("x509.crl_managed", {
            **signed, "extensions": {"cRLNumber": "auto"}, "revoked": [
                {"old": [{"serial_number": "0A:0B"}, {"reason": "keyCompromise"}]},
                {"serial_number": 9, "not_after": "2001-01-01 00:00:00"}]}),
        "/w/copy.pem": ("x509.pem_managed", {"text": "/w/ca.key"}),
    }
    run = converge(box, states)
    assert "open-sesame" not in run.said + Path("/run/argv").read_text()
    assert "PRIVATE KEY" not in run.said
    assert sh("cd /w; stat -c %a ca.key d/web.key web.p12 copy.pem web.crt d").split() == [
        "400", "400", "400", "400", "644", "755"]
    assert handshake("/w/web.crt", "/w/d/web.key", "web.test") == {
        "commonName": "web", "organizationName": AWKWARD}
    text = sh("openssl pkcs7 -inform DER -in /w/rich.p7 -print_certs -text")
    for expected in ("40:00:00:00:00:00:00:00:00", "Jan  2 03:04:05 2020", "Jan  1 00:00:00 2060",
                     "CN=a,b", "pathlen:1", "10.0.0.0/255.128.0.0", "email:.com", "OCSP - URI",
                     "Key Compromise", "DNS:c.test", "URI:http://d.test/", "Numbers: 1, 2",
                     "CPS: http://cps.test", "Explicit Policy:3", "status_request", "No Check"):
        assert expected in text
    assert os.listdir("/w/copies") == ["a,b-40:00:00:00:00:00:00:00:00.crt"]
    assert "verify OK" in sh("openssl req -in /w/web.csr -verify -noout 2>&1")
    assert "PRIVATE KEY" in sh("openssl pkcs12 -in /w/web.p12 -passin pass:open-sesame -nodes")
    check = "openssl verify -crl_check -CRLfile /w/ca.crl -CAfile /w/ca.crt /w/web.crt 2>&1"
    assert "OK" in sh(check)

    certificate = Path("/w/web.crt").read_text()
    states["/w/ca.crl"][1]["revoked"].append({"certificate": "/w/web.crt"})
    states["/w/web.crt"][1]["append_certs"] = []
    sh("cd /w; chmod 644 d/web.key; echo junk >web.csr; cp ca.crt rich.p7; : >copy.pem")
    changes = {name: set(state["changes"]) for name, state in box.apply(sls(states)).states.items()}
    assert changes["/w/d/web.key"] == {"mode"} and changes["/w/web.crt"] == {"additional_certs"}
    assert changes["/w/ca.crl"] == {"revoked"} and "contents" in changes["/w/copy.pem"]
    assert "subject" in changes["/w/web.csr"] & changes["/w/rich.p7"]
    assert certificate.startswith(Path("/w/web.crt").read_text())
    assert "revoked" in sh(check, check=False)

    read, request, revoked, every, *answers = calls(box, [
        "salt['x509.read_certificate']('/w/web.crt')", "salt['x509.read_csr']('/w/web.csr')",
        "salt['x509.read_crl']('/w/ca.crl')", "salt['x509.read_certificates']('/w/*.crt')",
        "salt['x509.verify_signature']('/w/web.crt', '/w/ca.crt')",
        "salt['x509.verify_signature']('/w/web.crt')",
        "salt['x509.verify_crl']('/w/ca.crl', '/w/ca.crt')",
        "salt['x509.verify_private_key']('/w/d/web.key', '/w/web.crt')",
        "salt['x509.verify_private_key']('/w/d/web.key', '/w/ca.crt')",
        "salt['x509.get_private_key_size']('/w/ca.key', 'open-sesame')",
        "salt['x509.expires']('/w/web.crt', 31)", "salt['x509.expired']('/w/web.crt').expired",
        "salt['x509.will_expire']('/w/web.crt', 29).will_expire",
        "salt['x509.get_public_key']('/w/web.csr')"])
    assert answers == [True, False, True, True, False, 2048, True, False, False,
                       read["public_key"]]
    assert read["subject"] == read["Subject"] == request["subject"] == {"CN": "web", "O": AWKWARD}
    assert read["extensions"]["subjectAltName"]["value"] == ["DNS:web.test", "IP:2001:db8::1"]
    assert read["fingerprints"]["sha256"] in sh("openssl x509 -in /w/web.crt -fingerprint -sha256")
    assert read["key_size"] == 521 and sorted(every) == ["/w/ca.crt", "/w/web.crt"]
    assert revoked["extensions"]["cRLNumber"]["value"] == 2
    assert set(revoked["revoked_certificates"]) == {"0A0B", read["serial_number"].replace(":", "")}


def test_a_key_is_never_lost_by_accident(box):
    signed = authority()
    sh("cd /w; echo notes >notes; cat ca.crt web.key >both.pem")
    before = sh("sha1sum /w/*")
    key, certificate = "x509.private_key_managed", "x509.certificate_managed"
    good = {**signed, "private_key": "/w/web.key", "name": "/w/new.crt"}
    failures = {
        "does not open": (key, {"name": "/w/ca.key", "passphrase": "wrong-one"}),
        "needs a passphrase": (key, {"name": "/w/ca.key", "new": True}),
        "not a private key": (key, {"name": "/w/notes"}),
        "keysize 7": (key, {"name": "/w/web.key", "keysize": 7}),
        "would be lost": (certificate, {**good, "name": "/w/both.pem"}),
        "which would be lost": ("x509.pem_managed", {"name": "/w/web.key", "text": "/w/ca.crt"}),
        "holds a private key": ("x509.crl_managed", {**signed, "name": "/w/web.key"}),
        "not the key of": (certificate, {**good, "signing_private_key": "/w/web.key"}),
        "valid as C": (certificate, {**good, "C": "Holland"}),
        "subjectAltName": (certificate, {**good, "subjectAltName": ["DNS:a\nDNS:b"]}),
        "keyUsage": (certificate, {**good, "keyUsage": "signing"}),
        "not a time": (certificate, {**good, "not_after": "2030-02-30 00:00:00"}),
        "private_key is needed": ("x509.csr_managed", {"name": "/w/new.csr"}),
        "too soon": ("tls.valid_certificate", {"name": "/w/ca.crt", "weeks": 200}),
    }
    states = box.apply(sls({**failures, "kept": (key, {"name": "/w/web.key"}),
                            "valid": ("tls.valid_certificate", {"name": "/w/ca.crt"})})).states
    for cause in failures:
        assert states[cause]["result"] is False and cause in states[cause]["comment"], states[cause]
    assert states["kept"]["result"] and states["valid"]["result"]
    assert box.local("x509.create_private_key", "path=/w/web.key").status != 0
    assert sh("sha1sum /w/*") == before

    public = sh("openssl pkey -in /w/web.key -pubout")
    for encoding in ("der", "pkcs12", "pem"):
        changes = box.converge(key, "/w/web.key", encoding=encoding, passphrase="open-sesame")
        assert changes["encoding"]["new"] == encoding
    assert sh("openssl pkey -in /w/web.key -passin pass:open-sesame -pubout") == public
    assert box.state(key, "/w/web.key", passphrase="open-sesame", new=True)["changes"]
    assert "ED25519" in sh("openssl pkey -in /w/web.key -passin pass:open-sesame -text_pub")
    assert sh("openssl pkey -in /w/web.key -passin pass:open-sesame -pubout") != public
    box.converge(key, "/w/both.pem", passphrase="open-sesame")
    assert Path("/w/ca.crt").read_text() in Path("/w/both.pem").read_text()
    box.converge(key, "/w/notes", algo="ed448", overwrite=True)


def test_a_key_is_rotated_with_its_certificate(box):
    text = """
        /w/k:
          x509.private_key_managed:
            - algo: ed25519
            {% if salt['file.file_exists']('/w/k') %}
            - new: True
            - prereq: [x509: /w/c]
            {% endif %}
        /w/c:
          x509.certificate_managed:
            - signing_private_key: /w/k
            - CN: me
            - days_valid: {{ pillar.get('days', 10) }}
            - days_remaining: {{ pillar.get('days', 10) // 2 }}"""
    assert set(outcomes(box.apply(text)).values()) == {(True, True)}
    assert set(outcomes(box.apply(text)).values()) == {(True, False)}
    assert set(outcomes(box.apply(text, "pillar={days: 90}")).values()) == {(True, True)}
    assert box.call("x509.verify_private_key", "/w/k", "/w/c") is True


def test_an_authority_gives_only_what_its_policy_allows(box):
    policy = {**authority(), "minions": "web*", "O": "Fixed", "days_valid": 20,
              "copypath": "/w/issued"}
    policies = {"x509_signing_policies": {
        "www": [{key: value} for key, value in policy.items()],
        "db": {**policy, "minions": "L@db1,db2"}, "grain": {**policy, "minions": "G@id:web1"}}}
    box.start_sshd(web1=UP, ca=UP)
    box.configure(**policies)
    write("/srv/pillar/top.sls", "base: {ca: [ca]}")
    write("/srv/pillar/ca.sls", yaml.safe_dump(policies))

    def apply(host, states):
        box.tree({"t.sls": sls({
            name: ("x509.certificate_managed", {
                "name": f"/w/{name}.crt", "ca_server": "ca", "signing_policy": "www", "CN": "web",
                "public_key": "/w/web.key", **arguments}) for name, arguments in states.items()})})
        run = box.thinctl("--out=json", host, "state.apply", "t")
        assert "open-sesame" not in run.said
        return run

    greedy = {"organizationName": "Mine", "not_after": "2099-01-01 00:00:00"}
    good = {"peer": greedy, "master": {**greedy, "ca_server": "master"}}
    refused = {"do not include web1": {"signing_policy": "db"},
               "only IDs": {"signing_policy": "grain", "ca_server": "master"},
               "no policy": {"signing_policy": "none", "ca_server": "master"},
               "signs others": {"basicConstraints": "CA:true", "ca_server": "master"},
               "no host": {"ca_server": "stranger"}}
    states = apply("web1", {**good, **refused}).states
    for cause in refused:
        assert states[cause]["result"] is False and cause in states[cause]["comment"], states[cause]
    for name in good:
        assert states[name]["result"], states[name]
        assert "OK" in sh(f"openssl verify -CAfile /w/ca.crt /w/{name}.crt")
        assert "O = Fixed, CN = web" in sh(f"openssl x509 -in /w/{name}.crt -subject")
        assert "will expire" in sh(f"openssl x509 -in /w/{name}.crt -checkend 1800000", check=False)
    assert set(outcomes(apply("web1", good)).values()) == {(True, False)}
    assert len(os.listdir("/w/issued")) == 2
    assert box.thinctl("--out=json", "web1", "config.get", "x509_signing_policies").value == ""

    assert "open-sesame" not in str(box.call("x509.get_signing_policy", "www"))
    box.converge("x509.certificate_managed", "/w/own.crt", signing_policy="www",
                 private_key="/w/web.key")
    run = box.thinctl("--out=json", "web1", "x509.sign_remote_certificate", "www",
                      "{public_key: /w/ca.key}", "master")
    assert run.status != 0 and "not PEM" in run.said
    padded = sh("{ openssl pkey -in /w/web.key -pubout -outform DER; echo stowaway; } | base64 -w0")
    request = {"public_key": f"-----BEGIN PUBLIC KEY-----{padded}-----END PUBLIC KEY-----"}
    answer = box.thinctl("--out=json", "web1", "x509.sign_remote_certificate", "www",
                         json.dumps(request), "master").value
    assert b"stowaway" not in ssl.PEM_cert_to_DER_cert(answer["certificate"])
    assert "no signing_cert" in box.local("x509.sign_by_policy", "{O: x}", "{CN: y}").said


def test_functions_that_make_things(box):
    signed = ", ".join(f"{key}='{value}'" for key, value in authority().items())
    *_, entry, entries, exists, base, path, certificate, key, info, year = calls(box, [
        "salt['x509.create_private_key'](algo='ec', path='/w/k', encoding='der')",
        "salt['x509.write_pem'](salt['x509.encode_private_key']('/w/k'), '/w/both')",
        "salt['x509.create_csr']('/w/k', CN='me', path='/w/r')",
        f"salt['x509.create_certificate'](csr=salt['x509.encode_csr']('/w/r', 'der'), {signed},"
        " path='/w/c', encoding='der')",
        "salt['x509.write_pem'](salt['x509.encode_certificate']('/w/c'), '/w/both')",
        f"salt['x509.write_pem'](salt['x509.encode_crl'](salt['x509.create_crl']({signed},"
        " encoding='der')), '/w/l')",
        "salt['tls.create_ca']('my', CN='My CA')",
        "salt['tls.create_csr']('my', CN='www', subjectAltName=['DNS:www.test'])",
        "salt['tls.create_ca_signed_cert']('my', 'www')", "salt['tls.create_pkcs12']('my', 'www')",
        "salt['tls.create_self_signed_cert']()",
        "salt['x509.get_pem_entry']('/w/both', 'CERTIFICATE')",
        "salt['x509.get_pem_entries']('/w/[bl]*')", "salt['tls.ca_exists']('my')",
        "salt['tls.cert_base_path']()", "salt['tls.get_ca']('my')",
        "salt['tls.get_ca_signed_cert']('my', 'www')", "salt['tls.get_ca_signed_key']('my', 'www')",
        "salt['tls.cert_info']('/etc/pki/my/certs/www.crt')",
        "salt['tls.get_expiration_date']('/w/ca.crt', '%Y')"])
    assert entry == sh("openssl x509 -inform DER -in /w/c").strip() + "\n"
    assert "PRIVATE KEY" in entries["/w/both"] and "X509 CRL" in entries["/w/l"]
    assert (exists, base, path) == (True, "/etc/pki", "/etc/pki/my/my_ca_cert.crt")
    assert "OK" in sh(f"openssl verify -purpose sslserver -CAfile {path} {certificate}")
    assert info["subject_alt_names"] == ["www.test"] and info["issuer"]["CN"] == "My CA"
    assert f"{info['serial_number']:X}" in sh(f"openssl x509 -in {certificate} -serial")
    assert str(year) in sh("openssl x509 -in /w/ca.crt -enddate -noout")
    private = f"{key} /w/k /w/both /etc/pki/my/certs/www.p12 /etc/pki/tls/certs/localhost.key"
    assert set(sh(f"stat -c %a {private}").split()) == {"400"}
    before = sh("sha1sum /etc/pki/my/*.key")
    box.call("tls.create_ca", "my", "replace=True")
    assert sh("sha1sum /etc/pki/my/*.key") == before


def test_other_blocks_in_a_file_stay(box):
    signer = authority()
    sh("""cd /w; openssl genpkey -genparam -algorithm DH -pkeyopt group:ffdhe2048 -out dh
          cat web.key dh >both.key; cat ca.crt dh >both.crt""")
    converge(box, {
        "/w/both.key": ("x509.private_key_managed", {"passphrase": "open-sesame"}),
        "/w/both.crt": ("x509.certificate_managed",
                        {"private_key": "/w/web.key", "CN": "www", **signer})})
    for name in ["both.key", "both.crt"]:
        assert Path("/w", name).read_text().count(Path("/w/dh").read_text()) == 1
    www = {"private_key": "/w/web.key", "CN": "www", **signer}
    assert "DH PARAMETERS" in box.fails(
        "x509.certificate_managed", "/w/both.crt", encoding="der", **www)
    assert "ASCII" in box.fails(
        "x509.certificate_managed", "/w/p", encoding="pkcs12", pkcs12_friendlyname="Jö", **www)
    assert "value of C in quotes" in box.fails("x509.certificate_managed", "/w/c", C=False, **www)


def test_the_name_of_a_certificates_file_does_not_choose_the_request(box):
    calls(box, ["salt.tls.create_ca('my')", "salt.tls.create_csr('my', CN='www')",
                "salt.tls.create_csr('my', CN='other')",
                "salt.tls.create_ca_signed_cert('my', 'www', cert_filename='other')"])
    assert "www" in sh("openssl x509 -noout -subject -in /etc/pki/my/certs/other.crt")
