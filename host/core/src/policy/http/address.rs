//! Which addresses are on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use url::{Host, Url};

const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6([a, b]: [u16; 2], prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const SPECIAL_V4: [Ipv4Net; 15] = [
    v4([0, 0, 0, 0], 8),        // this machine
    v4([10, 0, 0, 0], 8),       // private
    v4([100, 64, 0, 0], 10),    // carrier-grade NAT, and many VPNs
    v4([127, 0, 0, 0], 8),      // loopback
    v4([168, 63, 129, 16], 32), // Azure's platform services
    v4([169, 254, 0, 0], 16),   // link-local, with most clouds' metadata
    v4([172, 16, 0, 0], 12),    // private
    v4([192, 0, 0, 0], 24),     // protocol assignments
    v4([192, 0, 2, 0], 24),     // documentation
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // private
    v4([198, 18, 0, 0], 15),    // benchmarks
    v4([198, 51, 100, 0], 24),  // documentation
    v4([203, 0, 113, 0], 24),   // documentation
    v4([224, 0, 0, 0], 3),      // multicast, reserved and broadcast
];

const GLOBAL_V6: Ipv6Net = v6([0x2000, 0], 3);
const NAT64: Ipv6Net = v6([0x64, 0xff9b], 96);
const SPECIAL_V6: [Ipv6Net; 4] = [
    v6([0x2001, 0], 23),     // protocol assignments, with Teredo
    v6([0x2001, 0xdb8], 32), // documentation
    v6([0x2002, 0], 16),     // 6to4
    v6([0x3fff, 0], 20),     // documentation
];

/// Whether `address` is on the public internet. An IPv6 address that stands for an IPv4 one counts as that.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|net| net.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            let [.., a, b, c, d] = address.octets();
            is_public([a, b, c, d].into())
        }
        IpAddr::V6(address) => GLOBAL_V6.contains(&address) && !SPECIAL_V6.iter().any(|net| net.contains(&address)),
    }
}

/// Whether `url` names a place where a cloud hands out the credentials of the machine.
pub(super) fn is_metadata_service(url: &Url) -> bool {
    let is_v4 = |address: Ipv4Addr| {
        address.is_link_local()
            || matches!(address.octets(), [100, 100, 100, 200] | [168, 63, 129, 16] | [192, 0, 0, 192])
    };
    match url.host() {
        Some(Host::Domain(name)) => matches!(
            name.trim_end_matches('.'),
            "metadata" | "metadata.goog" | "metadata.google.internal" | "instance-data" | "instance-data.ec2.internal"
        ),
        Some(Host::Ipv4(address)) => is_v4(address),
        Some(Host::Ipv6(address)) if address.to_ipv4_mapped().is_some() || NAT64.contains(&address) => {
            let [.., a, b, c, d] = address.octets();
            is_v4([a, b, c, d].into())
        }
        Some(Host::Ipv6(address)) => {
            address.is_unicast_link_local() || matches!(address.segments(), [0xfd00, 0xec2, ..] | [0xfd20, 0xce, ..])
        }
        None => false,
    }
}
