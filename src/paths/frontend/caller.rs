//! The connection to the Python process that started ulpscope, which serves requests for one of its own callables.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    os::{
        fd::{BorrowedFd, RawFd},
        unix::net::UnixStream,
    },
    sync::{Mutex, PoisonError},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    FrontendKernel,
    protocol::{CallRequest, Reply, Request, RunReply},
};
use crate::{
    error::{Context, Result, error},
    number::Dtype,
    paths::Description,
};

/// Serializes exchanges, since threads share the socket and a reply does not identify its request.
static EXCHANGE_LOCK: Mutex<()> = Mutex::new(());

/// One end of a socket pair that this process inherited, and that its workers inherit in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    descriptor: RawFd,
}

impl Caller {
    /// Parses `&DESCRIPTOR`, which is neither a Python expression nor a supported file name.
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self { descriptor: text.strip_prefix('&')?.parse::<u32>().ok()?.try_into().ok()? })
    }

    /// The name of a CPU callable, and the version of its framework.
    pub fn get_description(self) -> Result<Description> {
        let FrontendKernel { source, tools, .. } = self.send_request(&Request::Describe)?;
        Ok(Description { source, tools, ..Description::default() })
    }

    /// Calls a CPU callable on `count` inputs. `inputs` holds the array of each argument, in order.
    pub fn call_function(
        self,
        (argument_types, result_type): (&[Dtype], Dtype),
        count: usize,
        inputs: &[u8],
    ) -> Result<Vec<u8>> {
        let request = Request::Call(&CallRequest { arguments: argument_types.into(), result: result_type, count });
        let mut outputs = vec![0; count * result_type.format().byte_count()];
        self.exchange_messages::<RunReply>(&request, inputs, &mut outputs)?;
        Ok(outputs)
    }

    pub(super) fn send_request<T: DeserializeOwned>(self, request: &impl Serialize) -> Result<T> {
        self.exchange_messages(request, &[], &mut [])
    }

    /// `request_payload` follows the request's line, and `reply_payload` follows the line of a successful reply.
    fn exchange_messages<T: DeserializeOwned>(
        self,
        request: &impl Serialize,
        request_payload: &[u8],
        reply_payload: &mut [u8],
    ) -> Result<T> {
        let message = [&serde_json::to_vec(request)?, &b"\n"[..], request_payload].concat();
        let _guard = EXCHANGE_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let mut exchange = || -> io::Result<Reply<T>> {
            // SAFETY: the descriptor is not negative, and is only duplicated. If it is closed, that fails with EBADF.
            let descriptor = unsafe { BorrowedFd::borrow_raw(self.descriptor) }.try_clone_to_owned()?;
            let (mut socket, mut line) = (BufReader::new(UnixStream::from(descriptor)), String::new());
            socket.get_mut().write_all(&message)?;
            socket.read_line(&mut line)?;
            let reply = serde_json::from_str(&line)?;
            if matches!(reply, Reply::Success(_)) {
                socket.read_exact(reply_payload)?;
            }
            Ok(reply)
        };
        match exchange().with_context(|| format!("no Python process replies on file descriptor {}", self.descriptor))? {
            Reply::Success(value) => Ok(value),
            Reply::Failure(failure) => Err(error!(Frontend, "{}", failure.get_message())),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{net::Shutdown, os::fd::AsRawFd};

    use super::*;

    /// The result of one call that receives `reply`, and the request that it sent.
    fn call_with_reply(reply: &[u8]) -> (Result<Vec<u8>>, Vec<u8>) {
        let (client, mut server) = UnixStream::pair().unwrap();
        server.write_all(reply).and_then(|()| server.shutdown(Shutdown::Write)).unwrap();
        let caller = Caller::parse(&format!("&{}", client.as_raw_fd())).unwrap();
        let (outputs, mut request) = (caller.call_function((&[Dtype::F32], Dtype::F16), 1, b"abcd"), Vec::new());
        client.shutdown(Shutdown::Write).and_then(|()| server.read_to_end(&mut request)).unwrap();
        (outputs, request)
    }

    #[test]
    fn call_uses_the_documented_encoding() {
        let (outputs, request) = call_with_reply(b"{}\nxy");
        assert_eq!(outputs.unwrap(), b"xy");
        assert_eq!(request, b"{\"do\":\"call\",\"arguments\":[\"f32\"],\"result\":\"f16\",\"count\":1}\nabcd");
    }

    #[test]
    fn failed_or_truncated_reply_is_an_error() {
        assert_eq!(call_with_reply(b"{\"error\":\"cause\"}\n").0.unwrap_err().to_string(), "cause");
        for reply in [&b""[..], b"{}\nx"] {
            assert!(call_with_reply(reply).0.unwrap_err().to_string().starts_with("no Python process replies"));
        }
    }
}
