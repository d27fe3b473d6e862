//! For tests that change their process, or check it against the Linux kernel.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod child;
pub mod kernel;
