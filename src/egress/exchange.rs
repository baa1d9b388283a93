//! Reads the requests and replies out of a connection's bytes.

use hyper::{
    HeaderMap,
    header::{CONTENT_LENGTH, HOST, HeaderName, HeaderValue, TRANSFER_ENCODING},
};
use url::Url;

use super::{
    intercept::decoded,
    traffic::{MAX_TRAFFIC_BYTES, Transcript},
};

const MAX_HEADERS: usize = 256;

pub struct Exchange {
    pub method: String,
    pub url: Url,
    pub request_headers: HeaderMap,
    pub status: u16,
    pub headers: HeaderMap,
    /// Without its compression.
    pub body: Vec<u8>,
}

impl Exchange {
    /// `None` if the connection did not speak HTTP/1 throughout, or if a reply is cut.
    pub async fn all_in(Transcript { is_tls, sent, received }: &Transcript) -> Option<Vec<Self>> {
        let (mut sent, mut received) = (&sent[..], &received[..]);
        let mut exchanges = Vec::new();
        while !sent.is_empty() {
            let (method, target, request_headers) = take_request(&mut sent)?;
            let host = request_headers.get(HOST)?.to_str().ok()?;
            let url = Url::parse(&format!("{}://{host}{target}", if *is_tls { "https" } else { "http" })).ok()?;
            let (status, headers, body) = take_reply(&mut received, method == "HEAD")?;
            let body = decoded(&headers, body, 4 * MAX_TRAFFIC_BYTES).await?;
            exchanges.push(Self { method, url, request_headers, status, headers, body });
        }
        received.is_empty().then_some(exchanges)
    }
}

fn take_request(bytes: &mut &[u8]) -> Option<(String, String, HeaderMap)> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut head = httparse::Request::new(&mut headers);
    let httparse::Status::Complete(length) = head.parse(bytes).ok()? else { return None };
    let headers = header_map(head.headers);
    let (method, target) = (head.method?.into(), head.path?.into());
    *bytes = &bytes[length..];
    take_body(bytes, &headers, 0).map(|_| (method, target, headers))
}

fn take_reply(bytes: &mut &[u8], is_to_head: bool) -> Option<(u16, HeaderMap, Vec<u8>)> {
    loop {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(length) = head.parse(bytes).ok()? else { return None };
        let (status, headers) = (head.code?, header_map(head.headers));
        *bytes = &bytes[length..];
        match status {
            // The connection goes on in another protocol.
            101 => return None,
            ..200 => {}
            _ if is_to_head || matches!(status, 204 | 304) => return Some((status, headers, Vec::new())),
            _ => return take_body(bytes, &headers, bytes.len()).map(|body| (status, headers, body)),
        }
    }
}

/// `usual_length` is that of a body whose headers give none.
fn take_body(bytes: &mut &[u8], headers: &HeaderMap, usual_length: usize) -> Option<Vec<u8>> {
    if !headers.contains_key(TRANSFER_ENCODING) {
        let length =
            headers.get(CONTENT_LENGTH).map_or(Some(usual_length), |given| given.to_str().ok()?.parse().ok())?;
        return bytes.split_off(..length).map(Into::into);
    }
    let mut body = Vec::new();
    loop {
        let httparse::Status::Complete((start, length)) = httparse::parse_chunk_size(bytes).ok()? else { return None };
        *bytes = &bytes[start..];
        if length == 0 {
            break;
        }
        body.extend(bytes.split_off(..usize::try_from(length).ok()?)?);
        *bytes = bytes.strip_prefix(b"\r\n")?;
    }
    let mut trailers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let httparse::Status::Complete((length, _)) = httparse::parse_headers(bytes, &mut trailers).ok()? else {
        return None;
    };
    *bytes = &bytes[length..];
    Some(body)
}

fn header_map(headers: &[httparse::Header]) -> HeaderMap {
    let typed = |header: &httparse::Header| {
        Some((HeaderName::try_from(header.name).ok()?, HeaderValue::from_bytes(header.value).ok()?))
    };
    headers.iter().filter_map(typed).collect()
}

#[cfg(test)]
mod tests {
    use super::{Exchange, Transcript};

    const GET: &str = "GET /a?b=1 HTTP/1.1\r\nHost: api.test:8443\r\n\r\n";

    async fn read(sent: &str, received: &str) -> Option<Vec<String>> {
        let transcript = Transcript { is_tls: true, sent: sent.into(), received: received.into() };
        let describe = |Exchange { method, url, status, body, .. }| {
            format!("{method} {url} {status} {}", String::from_utf8_lossy(&body))
        };
        Some(Exchange::all_in(&transcript).await?.into_iter().map(describe).collect())
    }

    #[tokio::test]
    async fn each_way_to_end_a_body_is_read() {
        let sent = [
            "POST /up HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
            "HEAD / HTTP/1.1\r\nHost: a\r\n\r\n",
            GET,
            GET,
        ];
        let received = [
            "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Created\r\nContent-Length: 2\r\n\r\nok",
            "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n",
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\nSum: 1\r\n\r\n",
            "HTTP/1.0 404 Not Found\r\n\r\nto the end",
        ];
        let expected = [
            "POST https://a/up 201 ok",
            "HEAD https://a/ 200 ",
            "GET https://api.test:8443/a?b=1 200 abc",
            "GET https://api.test:8443/a?b=1 404 to the end",
        ];
        assert_eq!(read(&sent.concat(), &received.concat()).await.unwrap(), expected);
    }

    #[tokio::test]
    async fn a_cut_reply_or_another_protocol_is_no_exchange() {
        for (sent, received) in [
            (GET, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nab"),
            (GET, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n"),
            (GET, "HTTP/1.1 101 Switching Protocols\r\n\r\n"),
            (GET, ""),
            ("PING\r\n", "+PONG\r\n"),
            ("", "220 mail.test ready\r\n"),
        ] {
            assert_eq!(read(sent, received).await, None, "{sent} {received}");
        }
    }
}
