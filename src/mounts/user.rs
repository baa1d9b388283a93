//! Gives the user of a container a name. The image has one only for the user that tools without mounts run as.

use std::path::Path;

use super::{covers, survey::Cover};
use crate::{
    error::Result,
    sandbox::{Bind, Settings, TOOL_USER},
};

/// Binds lists of users and groups that are kept in the folder `store`. The name is that of `add-user.cjs`.
pub fn add_name(settings: &mut Settings, store: &Path) -> Result<()> {
    if settings.user == TOOL_USER {
        return Ok(());
    }
    let (uid, gid) = settings.user;
    let users =
        format!("smith:x:{uid}:{gid}::/tmp:/bin/sh\nroot:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n");
    let groups = format!("smith:x:{gid}:\nroot:x:0:\nnogroup:x:65534:\n");
    for (target, content) in [("/etc/passwd", users), ("/etc/group", groups)] {
        if settings.binds.iter().all(|bind| bind.target != target) {
            let source = covers::stored(&Cover::Text(content.into()), store)?;
            settings.binds.push(Bind { source, target: target.into(), write: false });
        }
    }
    Ok(())
}
