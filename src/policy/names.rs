//! The settings as text, for command lines and the environment, under the names that serde has.

use super::{Pinning, Stealing};
use crate::Error;
use serde::de::value::{self, StringDeserializer};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

macro_rules! as_text {
    ($setting:ident) => {
        impl fmt::Display for $setting {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }

        impl FromStr for $setting {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self, Error> {
                let name = StringDeserializer::<value::Error>::new(text.trim().to_lowercase());
                Self::deserialize(name).map_err(|problem| {
                    Error::InvalidSetting(format!("{}: {problem}", stringify!($setting)))
                })
            }
        }
    };
}

as_text!(Pinning);
as_text!(Stealing);
