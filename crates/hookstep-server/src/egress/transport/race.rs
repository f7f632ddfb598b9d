//! Connecting to whichever of a host's addresses answers first, as in RFC 8305.

use crate::egress::failure::Failure;
use hookstep_store::ErrorCode;
use std::collections::VecDeque;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::{task::Poll, time::Duration};
use tokio::{net::TcpStream, time::timeout};

/// How long one address may keep silent before the next is tried as well.
const NEXT_ADDRESS_AFTER: Duration = Duration::from_millis(250);
/// Bounds the sockets of one attempt. The address that has kept silent for longest makes way.
const MAX_RACING: usize = 6;

/// `name` is what a failure calls the host.
pub(super) async fn dial(addresses: Vec<SocketAddr>, name: &str) -> Result<TcpStream, Failure> {
    let connect = |address| async move {
        let stream = TcpStream::connect(address).await.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
        stream.map_err(|error| Failure::connect(name, error))
    };
    first_that_connects(interleave(addresses), connect).await
}

/// Lets IPv6 and IPv4 take turns, beginning with the resolver's choice, so that a dead family costs one wait.
pub(super) fn interleave(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let first_family = addresses.first().map(SocketAddr::is_ipv6);
    let (first, second): (Vec<_>, Vec<_>) =
        addresses.into_iter().partition(|address| Some(address.is_ipv6()) == first_family);
    let turns = 0..first.len().max(second.len());
    turns.flat_map(|turn| [first.get(turn), second.get(turn)]).flatten().copied().collect()
}

/// Tries the next place whenever one fails or keeps silent, and takes whichever answers first.
pub(super) async fn first_that_connects<Place, Stream, Connecting: Future<Output = Result<Stream, Failure>>>(
    places: Vec<Place>,
    connect: impl Fn(Place) -> Connecting,
) -> Result<Stream, Failure> {
    let (mut untried, mut racing, mut first_failure) = (places.into_iter(), VecDeque::new(), None);
    loop {
        racing.extend(untried.next().map(|place| Box::pin(connect(place))));
        if racing.len() > MAX_RACING {
            racing.pop_front();
        } else if racing.is_empty() {
            break;
        }
        let next_to_end = poll_fn(|cx| {
            let mut polled = racing.iter_mut().map(|connecting| connecting.as_mut().poll(cx)).enumerate();
            polled.find(|(_, poll)| poll.is_ready()).map_or(Poll::Pending, |(at, poll)| poll.map(|end| (at, end)))
        });
        match timeout(NEXT_ADDRESS_AFTER, next_to_end).await {
            Ok((_, Ok(stream))) => return Ok(stream),
            Ok((at, Err(failure))) => {
                racing.remove(at);
                first_failure.get_or_insert(failure);
            }
            Err(_silence) => {}
        }
    }
    Err(first_failure.unwrap_or_else(|| Failure::Receiver(ErrorCode::Dns, "the host has no address".into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::Arc;

    /// The winner's name, or the failure's. `slow` answers only once `unroutable` has been tried.
    async fn race(places: [&'static str; 2]) -> Result<&'static str, String> {
        let tried = tokio::sync::Notify::new();
        let connect = async |place: &'static str| {
            match place {
                "slow" => {
                    tried.notified().await;
                    return Ok(place);
                }
                "unroutable" => tried.notify_one(),
                _ => {}
            }
            Err(Failure::Receiver(ErrorCode::Connect, place.into()))
        };
        first_that_connects(places.to_vec(), connect).await.map_err(|failure| failure.for_the_log().unwrap().1)
    }

    #[tokio::test]
    async fn a_slow_address_stays_in_the_race_and_the_first_failure_is_told() {
        assert_eq!(race(["slow", "unroutable"]).await, Ok("slow"));
        assert_eq!(race(["refusing", "unroutable"]).await, Err("refusing".into()));
    }

    #[tokio::test]
    async fn a_good_address_after_seven_silent_ones_is_reached_within_the_default_deadline_on_few_sockets() {
        let sockets = Arc::new(());
        let connect = async |place: usize| {
            let socket = sockets.clone();
            if place < 7 {
                std::future::pending::<()>().await;
            }
            Ok((place, Arc::strong_count(&socket) - 1))
        };

        let won = timeout(Duration::from_secs(10), first_that_connects(Vec::from_iter(0..8), connect)).await;

        assert_eq!(won.unwrap().unwrap(), (7, MAX_RACING));
    }

    #[test]
    fn the_families_take_turns_in_the_resolvers_order() {
        let list = |text: &str| Vec::from_iter(text.split(' ').map(|address| address.parse().unwrap()));

        let resolved = list("[::1]:1 [::1]:2 [::1]:3 127.0.0.1:4 127.0.0.1:5");
        assert_eq!(interleave(resolved), list("[::1]:1 127.0.0.1:4 [::1]:2 127.0.0.1:5 [::1]:3"));
        assert_eq!(interleave(list("127.0.0.1:1 [::1]:2 [::1]:3")), list("127.0.0.1:1 [::1]:2 [::1]:3"));
    }
}
