//! `corp.test` exists only behind a proxy with a password, and only a private CA vouches for it.

use super::{Local, Project, issue_certificate, node_spec};

pub struct Company {
    pub project: Project,
    pub proxy: Local,
    pub _sites: [Local; 2],
}

impl Company {
    const PASSWORD: &str = "pr0xy-pass";

    pub fn new() -> Self {
        let project = Project::new();
        // The plain runtime is built first, since the proxy is out of reach of builds on a bridge.
        project.create(&node_spec("company-warm-up", "1", ""), &[], 0);

        let folder = project.outside("corp");
        issue_certificate(&folder, "DNS:corp.test,DNS:*.corp.test,DNS:*.docs.test");
        let sites = [Local::api(), Local::start("index.cjs", &[folder.to_str().unwrap()])];
        let proxy =
            Local::start("proxy.cjs", &[Self::PASSWORD, &sites[0].port.to_string(), &sites[1].port.to_string()]);
        let url = format!("http://user:{}@127.0.0.1:{}", Self::PASSWORD, proxy.port);
        let project = project
            .with_env("HTTPS_PROXY", &url)
            .with_env("HTTP_PROXY", &url)
            .with_env("SMITH_CA_FILE", folder.join("ca.pem").to_str().unwrap());
        Self { project, proxy, _sites: sites }
    }
}
