"""The host's addresses."""
import ipaddress
from typing import Any, List, Optional

from thinctl.dunders import GRAINS


def addresses(grain: str, interface: Any, include_loopback: bool) -> List[str]:
    import fnmatch
    patterns = interface.split(",") if isinstance(interface, str) else interface or ["*"]
    found = {ipaddress.ip_address(address) for name, own in GRAINS[grain].items()
             if any(fnmatch.fnmatch(name, pattern.strip()) for pattern in patterns)
             for address in own}
    return [str(address) for address in sorted(found, key=int)
            if include_loopback or not address.is_loopback]


def ip_addrs(interface: Any = None, include_loopback: bool = False) -> List[str]:
    return addresses("ip4_interfaces", interface, include_loopback)


def ip_addrs6(interface: Any = None, include_loopback: bool = False) -> List[str]:
    return addresses("ip6_interfaces", interface, include_loopback)


def in_subnet(cidr: str, addr: Optional[Any] = None) -> bool:
    try:
        network = ipaddress.ip_network(cidr)
    except ValueError:
        return False
    given = ip_addrs() + ip_addrs6() if addr is None else addr
    return any(ipaddress.ip_address(address) in network
               for address in (given if isinstance(given, (list, tuple)) else [given]))
