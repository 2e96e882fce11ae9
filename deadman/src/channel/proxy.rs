//! Which proxy a request goes through. The variables mean what they mean to curl.

use std::net::IpAddr;

use ureq::Proxy;
use url::{Host, Url};

/// The port that curl takes for a proxy that names none and speaks no TLS.
const DEFAULT_PORT: u16 = 1080;

/// A proxy, and the variable that names it.
pub struct NamedProxy {
    pub variable: &'static str,
    pub proxy: Proxy,
}

pub fn for_url(url: &Url) -> Result<Option<NamedProxy>, String> {
    if let Some((_, exceptions)) = first_set(&["no_proxy", "NO_PROXY"])
        && url.host().is_some_and(|host| is_exempt(&host, &exceptions))
    {
        return Ok(None);
    }
    // There is no `HTTP_PROXY`, since a web server sets that from a request's header.
    let variables: &[&str] = match url.scheme() {
        "https" => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    };
    let Some((variable, address)) = first_set(variables) else {
        return Ok(None);
    };
    match parse(address.trim()) {
        Some(proxy) => Ok(Some(NamedProxy { variable, proxy })),
        None => Err(format!(
            "${variable} must name an http:// or https:// proxy; change it, or list the host in \
             $no_proxy"
        )),
    }
}

fn first_set(variables: &[&'static str]) -> Option<(&'static str, String)> {
    variables.iter().find_map(|&name| {
        let value = std::env::var(name).ok()?;
        (!value.is_empty()).then_some((name, value))
    })
}

fn parse(address: &str) -> Option<Proxy> {
    let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
    let authority = rest.split('/').next()?;
    let proxy = Proxy::new(&format!("{scheme}://{authority}")).ok()?;
    match scheme.to_ascii_lowercase().as_str() {
        "http" if proxy.uri().port().is_none() => {
            Proxy::new(&format!("http://{authority}:{DEFAULT_PORT}")).ok()
        }
        "http" | "https" => Some(proxy),
        _ => None,
    }
}

fn is_exempt(host: &Host<&str>, exceptions: &str) -> bool {
    if exceptions == "*" {
        return true;
    }
    let mut entries = exceptions.split([',', ' ', '\t']);
    entries.any(|entry| match *host {
        Host::Domain(name) => is_in_domain(name, entry),
        Host::Ipv4(address) => is_in_network(address.into(), entry),
        Host::Ipv6(address) => is_in_network(address.into(), entry),
    })
}

fn is_in_domain(name: &str, domain: &str) -> bool {
    let name = name.trim_end_matches('.');
    let domain = domain.trim_matches('.').to_ascii_lowercase();
    !domain.is_empty() && (name == domain || name.ends_with(&format!(".{domain}")))
}

/// `network` is an address, perhaps with `/BITS`.
fn is_in_network(address: IpAddr, network: &str) -> bool {
    let (base, bits) = match network.split_once('/') {
        Some((base, bits)) => (base, Some(bits)),
        None => (network, None),
    };
    let (width, shared_bits) = match (address, base.parse()) {
        (IpAddr::V4(ours), Ok(IpAddr::V4(base))) => {
            (32, (ours.to_bits() ^ base.to_bits()).leading_zeros())
        }
        (IpAddr::V6(ours), Ok(IpAddr::V6(base))) => {
            (128, (ours.to_bits() ^ base.to_bits()).leading_zeros())
        }
        _ => return false,
    };
    bits.map_or(Ok(width), str::parse)
        .is_ok_and(|bits| shared_bits >= bits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_lists_domains_and_networks() {
        for (host, exceptions, expected) in [
            ("a.example.com", "other, example.com", true),
            ("example.com.", ".EXAMPLE.com", true),
            ("badexample.com", "example.com", false),
            ("a.example.com", "*.example.com,,*", false),
            ("a.example.com", "*", true),
            ("10.1.2.3", "10.0.0.0/8", true),
            ("10.1.2.3", "10.0.0.0/16,2.3,10.1.2.3/33", false),
            ("[::1]", "localhost ::1", true),
        ] {
            let url = Url::parse(&format!("http://{host}")).unwrap();
            let exempt = is_exempt(&url.host().unwrap(), exceptions);
            assert_eq!(exempt, expected, "{host} in {exceptions}");
        }
    }

    #[test]
    fn a_proxy_needs_no_scheme_and_no_port() {
        let port = |address| parse(address).map(|proxy| proxy.port());
        assert_eq!(port("me:p%40ss@proxy:3128"), Some(3128));
        assert_eq!(port("http://proxy/"), Some(1080));
        assert_eq!(port("https://proxy"), Some(443));
        assert_eq!(port("socks5://proxy:1"), None);
    }
}
