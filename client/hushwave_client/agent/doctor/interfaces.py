"""This machine's Wi-Fi interfaces, as far as Nexmon's packets depend on them."""

from pathlib import Path

import ifaddr


def filtering_interfaces(root: Path = Path("/")) -> list[str]:
    """Those on which Linux drops every packet: they have no IPv4 address, and `rp_filter` is on, strict or loose."""
    addressed = {adapter.name for adapter in ifaddr.get_adapters() if any(ip.is_IPv4 for ip in adapter.ips)}
    wireless = {link.parent.name for link in root.glob("sys/class/net/*/phy80211")}
    settings = root.glob("proc/sys/net/ipv4/conf/*/rp_filter")
    filtering = {setting.parent.name for setting in settings if setting.read_text().strip() != "0"}
    return sorted(name for name in wireless - addressed if filtering & {name, "all"})
