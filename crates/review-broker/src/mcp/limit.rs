/// The most bytes in a request, on either transport.
pub(crate) const REQUEST_LIMIT: usize = 64 << 20;
pub(crate) const PAST_REQUEST_LIMIT: &str = "the request is over the limit of 64 MiB";
