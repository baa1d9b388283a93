//! The system's keychain: the Secret Service on Linux, and Keychain on macOS. Every call here may wait for the user.

use keyring::Entry;
use serde::{Deserialize, Serialize};

use crate::{
    error::{Error, Kind, Result},
    progress::Progress,
    text,
};

const SERVICE: &str = "smith";
const AWAITED: &str = if cfg!(target_os = "macos") {
    "the keychain, which asks in a dialog; \"Always Allow\" holds until smith is upgraded"
} else {
    "the keychain, which may be locked and ask for its password in a dialog"
};
const UNREADABLE: &str = "unlock it, and give smith the desktop's DBUS_SESSION_BUS_ADDRESS on Linux; or store the secret again with SMITH_SECRET_STORE=file";

/// One value, by the account that it is kept under.
#[derive(Clone, Serialize, Deserialize)]
pub struct Item(String);

impl Item {
    /// `None` if this session has no keychain.
    pub fn create(name: &str, value: &str, progress: &Progress) -> Result<Option<Self>> {
        if let Err(cause) = progress.blocking_for(AWAITED, Entry::store_status) {
            log::debug!("there is no keychain: {cause}");
            return Ok(None);
        }
        // The keychain is shared by all of a user's state folders, and each may have a secret of this name.
        let item = Self(format!("{name} {}", &text::random_token()?[..12]));
        let stored = item.request(progress, |entry| entry.set_password(value));
        stored.map_err(|cause| item.failed("store", cause)).map(|()| Some(item))
    }

    pub fn account(&self) -> &str {
        &self.0
    }

    /// `None` if the user has deleted it there.
    pub fn read(&self, progress: &Progress) -> Result<Option<String>> {
        match self.request(progress, Entry::get_password) {
            Ok(value) => Ok(Some(value)),
            Err(keyring::Error::NoEntry) => Ok(None),
            Err(cause) => Err(self.failed("give", cause).hint(UNREADABLE)),
        }
    }

    pub fn delete(&self, progress: &Progress) -> Result<()> {
        match self.request(progress, Entry::delete_credential) {
            Ok(()) | Err(keyring::Error::NoEntry) => Ok(()),
            Err(cause) => Err(self.failed("delete", cause)),
        }
    }

    fn request<T>(&self, progress: &Progress, act: impl FnOnce(&Entry) -> keyring::Result<T>) -> keyring::Result<T> {
        progress.blocking_for(AWAITED, || act(&Entry::new(SERVICE, &self.0)?))
    }

    fn failed(&self, action: &str, cause: keyring::Error) -> Error {
        let reason = Entry::store_status().as_ref().err().unwrap_or(&cause);
        Kind::MissingSecret.error(format!("the system's keychain did not {action} the item \"{}\": {reason}", self.0))
    }
}
