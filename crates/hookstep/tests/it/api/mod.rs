//! The HTTP API and `hookstep serve`, one topic a file.
