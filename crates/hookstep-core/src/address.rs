//! Which addresses a delivery may go to.

use crate::{Invalid, destination::Destination};
use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const fn v4(a: u8, b: u8, c: u8, d: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const REFUSED_V4: [Ipv4Net; 16] = [
    v4(0, 0, 0, 0, 8),        // this network
    v4(10, 0, 0, 0, 8),       // private
    v4(100, 64, 0, 0, 10),    // carrier-grade NAT
    v4(127, 0, 0, 0, 8),      // loopback
    v4(168, 63, 129, 16, 32), // Azure's platform services
    v4(169, 254, 0, 0, 16),   // link-local, with the clouds' metadata services
    v4(172, 16, 0, 0, 12),    // private
    v4(192, 0, 0, 0, 24),     // protocol assignments
    v4(192, 0, 2, 0, 24),     // documentation
    v4(192, 88, 99, 0, 24),   // 6to4 relays
    v4(192, 168, 0, 0, 16),   // private
    v4(198, 18, 0, 0, 15),    // benchmarking
    v4(198, 51, 100, 0, 24),  // documentation
    v4(203, 0, 113, 0, 24),   // documentation
    v4(224, 0, 0, 0, 4),      // multicast
    v4(240, 0, 0, 0, 4),      // reserved, and broadcast
];

const GLOBAL_V6: Ipv6Net = v6(0x2000, 0, 3);

const REFUSED_V6: [Ipv6Net; 4] = [
    v6(0x2001, 0, 23),     // protocol assignments, with Teredo
    v6(0x2001, 0xdb8, 32), // documentation
    v6(0x2002, 0, 16),     // 6to4, which can wrap any IPv4 address
    v6(0x3fff, 0, 20),     // documentation
];

/// Where DNS64 puts IPv4 hosts for a network that has only IPv6 (RFC 6052).
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

/// Where a connection to this address ends up.
fn behind_nat64(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) if NAT64.contains(&address) => {
            let [.., a, b, c, d] = address.octets();
            IpAddr::from([a, b, c, d])
        }
        _ => address,
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !REFUSED_V4.iter().any(|net| net.contains(&address)),
        IpAddr::V6(address) => GLOBAL_V6.contains(&address) && !REFUSED_V6.iter().any(|net| net.contains(&address)),
    }
}

/// Reads a range. An address alone is a range of one.
pub fn network(text: &str) -> Result<IpNet, Invalid> {
    let range = text.trim().parse().ok().or_else(|| text.trim().parse::<IpAddr>().ok().map(IpNet::from));
    range.ok_or_else(|| Invalid(format!("{text:?} is not a range; write it like 10.0.0.0/8 or fd00::/8")))
}

/// HTTPS to public addresses, and whatever the operator allows beyond that.
#[derive(Clone, Debug, Default)]
pub struct AddressPolicy {
    pub allow_http: bool,
    pub allowed_networks: Vec<IpNet>,
}

impl AddressPolicy {
    pub fn check_scheme(&self, destination: &Destination) -> Result<(), Invalid> {
        if destination.is_https() || self.allow_http {
            return Ok(());
        }
        Err(Invalid::new("only https is allowed (the server's --allow-http permits http)"))
    }

    /// Judges all of a host's addresses, since any of them may be the one connected to. `opened` are the ranges that
    /// are open to one organisation alone.
    pub fn check_addresses(
        &self,
        host: &str,
        addresses: impl IntoIterator<Item = IpAddr>,
        opened: &[IpNet],
    ) -> Result<(), Invalid> {
        if addresses.into_iter().all(|address| self.allows(address, opened)) {
            return Ok(());
        }
        // The address stays unsaid: it would map the operator's network for whoever registers a webhook.
        Err(Invalid(format!("{host} is not a public address (the server's --allow-network permits other ranges)")))
    }

    fn allows(&self, address: IpAddr, opened: &[IpNet]) -> bool {
        let reached = behind_nat64(address);
        let mut networks = self.allowed_networks.iter().chain(opened);
        is_public(reached) || networks.any(|net| net.contains(&address) || net.contains(&reached))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(networks: &[&str], addresses: &str) -> bool {
        let allowed_networks = networks.iter().map(|net| net.parse().unwrap()).collect();
        let addresses = addresses.split(' ').map(|address| address.parse().unwrap());
        AddressPolicy { allow_http: false, allowed_networks }.check_addresses("host", addresses, &[]).is_ok()
    }

    #[test]
    fn both_ends_of_every_reserved_range_are_refused() {
        let refused = "0.0.0.0 0.255.255.255 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.0 \
            127.255.255.255 168.63.129.16 169.254.0.0 169.254.255.255 172.16.0.0 172.31.255.255 192.0.0.0 192.0.0.255 \
            192.0.2.0 192.0.2.255 192.88.99.0 192.88.99.255 192.168.0.0 192.168.255.255 198.18.0.0 198.19.255.255 \
            198.51.100.0 198.51.100.255 203.0.113.0 203.0.113.255 224.0.0.0 239.255.255.255 240.0.0.0 255.255.255.255 \
            :: ::1 ::ffff:8.8.8.8 64:ff9b::1:808:808 64:ff9b:1::808:808 1fff:ffff:: 4000:: fc00:: fe80::1 ff02::1 2001:: 2001:1ff:ffff:: \
            2001:db8:: 2001:db8:ffff:: 2002:: 2002:ffff:: 3fff:: 3fff:fff:ffff::";
        for address in refused.split(' ') {
            assert!(!allowed(&[], address), "{address}");
        }
    }

    #[test]
    fn the_neighbours_of_every_reserved_range_are_public() {
        let public = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0 \
            168.63.129.15 168.63.129.17 169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 191.255.255.255 \
            192.0.1.0 192.0.3.0 192.88.98.255 192.88.100.0 192.167.255.255 192.169.0.0 198.17.255.255 198.20.0.0 \
            198.51.99.255 198.51.101.0 203.0.112.255 203.0.114.0 223.255.255.255 \
            2000:: 2001:200:: 2001:db7:ffff:: 2001:db9:: 2003:: 3ffe:ffff:: 3fff:1000::";
        for address in public.split(' ') {
            assert!(allowed(&[], address), "{address}");
        }
    }

    #[test]
    fn a_nat64_address_is_judged_by_the_ipv4_address_inside_it() {
        assert!(allowed(&[], "64:ff9b::8.8.8.8"));
        for inside in ["0.0.0.0", "10.1.2.3", "127.0.0.1", "169.254.169.254"] {
            assert!(!allowed(&[], &format!("64:ff9b::{inside}")), "{inside}");
        }
        assert!(allowed(&["10.1.0.0/16"], "64:ff9b::10.1.2.3"));
        assert!(!allowed(&["10.1.0.0/16"], "64:ff9b::10.2.0.0"));
    }

    #[test]
    fn one_refused_address_refuses_the_host() {
        assert!(!allowed(&[], "1.0.0.0 10.0.0.1"));
    }

    #[test]
    fn an_allowed_range_opens_itself_and_not_its_mapped_form() {
        assert!(allowed(&["10.1.0.0/16"], "10.1.2.3"));
        assert!(!allowed(&["10.1.0.0/16"], "10.2.0.0"));
        assert!(!allowed(&["10.1.0.0/16"], "::ffff:10.1.2.3"));
    }
}
