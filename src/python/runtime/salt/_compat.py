"""Salt once brought an `ipaddress` of its own."""
import ipaddress

__all__ = ["ipaddress"]
