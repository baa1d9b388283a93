//! The kind of machine that an image is for.

use std::str::FromStr;

use crate::text;

/// Such as `linux/amd64` or `linux/arm/v7`.
#[derive(Clone, derive_more::Display)]
pub struct Platform(String);

impl Platform {
    pub fn architecture(&self) -> &str {
        self.0.split('/').nth(1).unwrap_or_default()
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let platform = Self(text.replace("x86_64", "amd64").replace("aarch64", "arm64"));
        let is_valid =
            text.starts_with("linux/") && text::consists_of(&platform.0, "/") && !platform.architecture().is_empty();
        is_valid.then_some(platform).ok_or("give one platform, such as linux/amd64 or linux/arm64")
    }
}
