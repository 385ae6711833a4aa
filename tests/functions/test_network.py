"""Interfaces, DNS and HTTP, against the sandbox's own network and servers on its loopback."""
import json
import sys
import time
from pathlib import Path

import pytest

from box import sh, wait_until, write

URL = "http://127.0.0.1:8080"

ECHO_SERVER = """
    import http.server, json, pathlib

    class Echo(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            with open("/w/requests", "a") as log:
                print(self.path, file=log)
            late = self.path == "/late" and open("/w/requests").read().count("/late") < 3
            statuses = {"/missing": 404, "/moved": 302}
            self.send_response(503 if late else statuses.get(self.path, 200))
            self.send_header("location", "/there")
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"method": self.command, "path": self.path, "body": body,
                                         "headers": dict(self.headers)}).encode())
        do_GET = do_POST = do_PUT = answer

    server = http.server.HTTPServer(("127.0.0.1", 8080), Echo)
    pathlib.Path("/run/listening").touch()
    server.serve_forever()
    """


@pytest.fixture
def web(box):
    box.spawn(sys.executable, write("/run/echo.py", ECHO_SERVER))
    wait_until(Path("/run/listening").exists)


@pytest.fixture
def dns(box):
    box.spawn("dnsmasq", "--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts",
              "--listen-address=127.0.0.1", "--bind-interfaces", "--local=/test/",
              "--host-record=web.test,192.0.2.1,2001:db8::1", "--cname=www.test,web.test",
              "--mx-host=mail.test,web.test,10", "--txt-record=web.test,hello",
              "--dns-rr=zone.test,2,03776562047465737400")  # an NS record that names web.test
    wait_until(lambda: "127.0.0.1:53" in sh("ss -uln"))


def assert_values(box, expected):
    """Make all the calls, which are written as in a template, in one run."""
    calls = ", ".join(f"salt.{call}" for call in expected)
    assert dict(zip(expected, json.loads(box.render(f"{{{{ [{calls}] | json }}}}")))) == expected


def test_interfaces_and_routes(box):
    sh("""
        ip link add d0 address 02:00:00:00:00:01 type veth peer name d1
        ip link set d0 addrgenmode none up
        ip link set d1 addrgenmode none up
        ip address add 10.1.0.10/24 brd + dev d0
        ip address add 10.1.0.9/24 dev d0
        ip address add 2001:db8::5/64 dev d0 nodad
        ip route add default via 10.1.0.1
        ip neigh add 10.1.0.7 lladdr 02:00:00:00:00:07 dev d0
        ip neigh add 2001:db8::7 lladdr 02:00:00:00:00:07 dev d0
        printf '10.1.0.9 a.test a\\n10.1.0.10 b.test\\n2001:db8::5 b.test\\n' >>/etc/hosts""")
    assert box.call("network.interfaces")["d0"] == {
        "up": True, "parent": "d1", "hwaddr": "02:00:00:00:00:01",
        "inet": [{"address": "10.1.0.10", "netmask": "255.255.255.0", "broadcast": "10.1.0.255",
                  "label": "d0"}],
        "secondary": [{"type": "inet", "address": "10.1.0.9", "netmask": "255.255.255.0",
                       "broadcast": None, "label": "d0"}],
        "inet6": [{"address": "2001:db8::5", "prefixlen": "64", "scope": "global"}]}
    assert box.call("network.ip_addrs", "d*") == ["10.1.0.9", "10.1.0.10"]
    assert box.call("network.ip_addrs", "type=public") == []
    assert box.call("network.subnets") == ["10.1.0.0/24"]
    assert box.call("network.ip_networks6", "verbose=True")["2001:db8::/64"]["prefixlen"] == 64
    assert box.call("network.in_subnet", "10.0.0.0/8") is True
    assert box.call("network.interface_ip", "d0") == "10.1.0.10"
    assert [route["gateway"] for route in box.call("network.default_route")] == ["10.1.0.1"]
    assert box.call("network.get_route", "10.1.0.3")["source"] == "10.1.0.10"
    assert box.call("grains.item", "ipv4", "ip4_gw", "ip6_gw", "fqdns") == {
        "ipv4": ["10.1.0.9", "10.1.0.10", "127.0.0.1"], "ip4_gw": "10.1.0.1", "ip6_gw": False,
        "fqdns": ["a.test", "b.test"]}
    assert_values(box, {
        "network.fqdns()": {"fqdns": ["a.test", "b.test"]},
        "network.get_fqdn()": sh("hostname -f"),
        "network.get_hostname()": sh("hostname"),
        "network.hw_addr('d0')": "02:00:00:00:00:01",
        "network.hwaddr('d0')": "02:00:00:00:00:01",
        "network.ifacestartswith('10.1')": ["d0"],
        "network.interface('d0')[0].netmask": "255.255.255.0",
        "network.ip_addrs6()": ["2001:db8::5"],
        "network.ip_neighs()": {"02:00:00:00:00:07": "10.1.0.7"},
        "network.ip_neighs6()": {"02:00:00:00:00:07": "2001:db8::7"},
        "network.ipneighs()": {"02:00:00:00:00:07": "10.1.0.7"},
        "network.ipneighs6()": {"02:00:00:00:00:07": "2001:db8::7"},
        "network.ip_networks()": ["10.1.0.0/24"],
        "network.ipaddrs()": ["10.1.0.9", "10.1.0.10"],
        "network.ipaddrs6()": ["2001:db8::5"],
        "network.iphexval('10.1.0.9')": "0A010009",
        "network.is_loopback('127.0.0.2')": True,
        "network.is_private('8.8.8.8')": False,
        "network.routes('inet') | map(attribute='destination') | sort": ["0.0.0.0", "10.1.0.0"],
        "network.subnets6()": ["2001:db8::/64"]})


def test_dig(box, dns):
    assert box.call("dig.A", "www.test") == ["192.0.2.1"]
    assert box.call("dnsutil.AAAA", "web.test", "127.0.0.1") == ["2001:db8::1"]
    assert box.call("dig.A", "absent.test") == []
    assert box.call("dig.A", "host=-v.test") == []
    assert box.call("dig.CNAME", "www.test") == "web.test."
    assert box.call("dig.PTR", "192.0.2.1") == ["web.test."]
    assert box.call("dig.TXT", "web.test") == ['"hello"']
    assert box.call("dig.MX", "mail.test", "resolve=True") == [["10", "192.0.2.1"]]
    assert_values(box, {
        "dig.AAAA('web.test')": ["2001:db8::1"],
        "dig.aaaa('web.test')": ["2001:db8::1"],
        "dig.a('web.test')": ["192.0.2.1"],
        "dig.NS('zone.test')": ["192.0.2.1"],
        "dnsutil.NS('zone.test', False)": ["web.test."],
        "dnsutil.MX('mail.test')": [["10", "web.test."]],
        "dnsutil.parse_hosts(hosts='192.0.2.1 a b # c')": {"192.0.2.1": ["a", "b"]}})
    box.close()
    run = box.local("dig.A", "web.test")
    assert run.value == [] and "dig got no A record" in run.stderr


def test_ping(box):
    assert "4 received" in box.call("network.ping", "127.0.0.1")


def test_dnsutil_without_dig(box, dns):
    sh("rm /usr/bin/dig")
    assert box.call("dnsutil.A", "box") == ["127.0.1.1"]
    assert box.call("dnsutil.A", "web.test") == ["192.0.2.1"]
    assert box.call("dnsutil.AAAA", "web.test") == ["2001:db8::1"]
    assert box.call("dnsutil.A", "absent.test") == "Unable to resolve absent.test"
    assert box.local("dig.A", "web.test").status != 0


def test_time_and_serial(box):
    assert abs(int(box.call("status.time", "%s")) - time.time()) < 600
    write("/etc/salt/grains", "dnsserial_a: '2999010105'")
    assert box.call("dnsutil.serial", "a") == "2999010105"
    assert box.call("dnsutil.serial", "a", "update=True") == "2999010106"
    assert box.call("dnsutil.serial", "a") == "2999010106"
    assert box.call("dnsutil.serial", "b").endswith("01")


def test_http_query(box, web):
    answer = box.call("http.query", f"{URL}/a?b=1", "method=PUT", "params={c: d é}", "data=@x\"y",
                      "header_dict={X-Token: 'a\\\"b'}", "username=u", "password=p",
                      "decode=True", "status=True", "headers=True")
    seen = answer["dict"]
    assert (answer["status"], answer["headers"]["Content-Type"]) == (200, "application/json")
    assert (seen["method"], seen["path"], seen["body"]) == ("PUT", "/a?b=1&c=d+%C3%A9", '@x"y')
    assert (seen["headers"]["X-Token"], seen["headers"]["Authorization"]) == ('a\\"b', "Basic dTpw")
    assert json.loads(box.call("http.query", f"{URL}/moved")["body"])["path"] == "/there"
    assert box.call("http.query", URL, "POST", "data={a: 1}", "decode=1")["dict"]["body"] == "a=1"


def test_http_failures(box, web):
    assert box.call("http.query", f"{URL}/missing") == {
        "status": 404, "error": "HTTP 404: Not Found"}
    assert "body" in box.call("http.query", f"{URL}/missing", "raise_error=False")
    assert "not an http" in box.local("http.query", "file:///w/requests").said
    assert "line break" in box.local("http.query", URL, 'header_dict={a: "b\\nc"}').said
    box.close()
    assert list(box.call("http.query", URL)) == ["error"]


def test_http_without_curl(box, web):
    sh("rm /usr/bin/curl")
    assert box.call("http.query", f"{URL}/a", "decode=True")["dict"]["path"] == "/a"
    assert "needs curl" in box.local("http.query", URL, "method=POST").said


def test_http_states(box, web):
    assert box.state("http.query", URL, status=200, test=True)["__state_ran__"] is False
    assert not Path("/w/requests").exists()
    result = box.state("http.query", URL, status=[200, 201], match="G.T", match_type="pcre")
    assert result["result"] is True and not result["changes"]
    assert "is 404, not 200" in box.fails("http.query", f"{URL}/missing", status=200)
    assert "is 404" in box.fails("http.query", f"{URL}/missing", match="GET")
    assert "Name: value" in box.fails("http.query", URL, status=200, header_list=["Token x"])
    assert "does not hold" in box.fails("http.query", URL, match="absent")
    assert box.state("http.wait_for_successful_query", f"{URL}/late", status=200,
                     request_interval=0.01)["result"] is True
