//! The resources of all wrapped servers, under one set of URIs.
//!
//! A URI that more than one server could answer becomes `smith:NAME/URI` for each of them, as a tool's name does.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rmcp::model::{ContentBlock, Resource, ResourceTemplate};

use super::uri::{fits, has_dot_segment, may_fit, normalized, scheme, start};
use crate::{
    error::{Kind, Result},
    runner::policy::{LEFT_OUT, Policy, refusal},
    text,
};

const QUALIFIED: &str = "smith:";

/// By catalog tool.
#[derive(Default, PartialEq)]
pub struct Resources(BTreeMap<String, OfServer>);

#[derive(Default, PartialEq)]
struct OfServer {
    listed: Vec<Resource>,
    /// The place of each URI in `listed`.
    places: HashMap<String, usize>,
    templates: Vec<ResourceTemplate>,
    schemes: BTreeSet<String>,
}

impl Resources {
    pub fn add(&mut self, name: &str, listed: Vec<Resource>, templates: Vec<ResourceTemplate>) {
        let places: HashMap<_, _> = listed.iter().enumerate().map(|(place, one)| (one.uri.clone(), place)).collect();
        let uris = places.keys().chain(templates.iter().map(|template| &template.uri_template));
        let schemes = uris.map(|uri| scheme(uri).to_owned()).collect();
        self.0.insert(name.into(), OfServer { listed, places, templates, schemes });
    }

    pub fn listed(&self, policy: &Policy) -> Vec<Resource> {
        self.offered(policy, |server| &server.listed, |resource| &mut resource.uri)
    }

    pub fn templates(&self, policy: &Policy) -> Vec<ResourceTemplate> {
        self.offered(policy, |server| &server.templates, |template| &mut template.uri_template)
    }

    /// Gives the items of each server's `list` that the policy allows, with their addresses in place of their URIs.
    fn offered<T: Clone>(
        &self,
        policy: &Policy,
        list: fn(&OfServer) -> &[T],
        uri: fn(&mut T) -> &mut String,
    ) -> Vec<T> {
        let all = self.0.iter().flat_map(|(name, server)| list(server).iter().map(move |item| (name, item.clone())));
        let with_address = |(name, mut item): (&String, T)| {
            self.check(policy, name, uri(&mut item)).ok()?;
            *uri(&mut item) = self.address(name, uri(&mut item));
            Some(item)
        };
        all.filter_map(with_address).collect()
    }

    /// What a client calls the `uri` of the server `name`. It may be a template.
    pub fn address(&self, name: &str, uri: &str) -> String {
        // Another server's resource, or its template, may be among what a template gives.
        let overlaps = |start: &str| {
            let others = self.0.iter().filter(|(other, _)| *other != name);
            others.flat_map(|(_, server)| server.starts()).any(|other| other.starts_with(start))
        };
        let is_plain = !uri.starts_with(QUALIFIED)
            && self.candidates(uri) == [name]
            && !uri.split_once('{').is_some_and(|(start, _)| overlaps(start));
        if is_plain { uri.into() } else { format!("{QUALIFIED}{name}/{uri}") }
    }

    /// Makes a link in a result of `name` lead back to that server.
    pub fn readdress(&self, name: &str, block: &mut ContentBlock) {
        if let ContentBlock::ResourceLink(link) = block
            && self.0.contains_key(name)
        {
            link.uri = self.address(name, &link.uri);
        }
    }

    /// The server behind an address, and its own URI for it, if the policy allows that.
    pub fn route<'a>(&'a self, policy: &Policy, address: &'a str) -> Result<(&'a str, &'a str)> {
        let qualified = address.strip_prefix(QUALIFIED).and_then(|rest| rest.split_once('/'));
        let (name, uri) = match (qualified, &self.candidates(address)[..]) {
            (Some((name, uri)), _) if self.0.contains_key(name) => (name, uri),
            (None, [only]) => (*only, address),
            _ => {
                return Err(Kind::NotFound
                    .error(format!("no one server has the resource {}", text::head(address, 200)))
                    .hint(format!("take its URI from the list, or name its server as in {QUALIFIED}NAME/URI")));
            }
        };
        self.check(policy, name, uri).map(|()| (name, uri))
    }

    /// A resource is denied by anything that it may be, and allowed only by what it certainly is.
    pub fn check(&self, policy: &Policy, name: &str, uri: &str) -> Result<()> {
        if policy.allow.is_empty() && policy.deny.is_empty() {
            return Ok(());
        }
        let (unknown, normal) = (OfServer::default(), normalized(uri));
        let server = self.0.get(name).unwrap_or(&unknown);
        let is_denied = [uri, &normal]
            .into_iter()
            .chain(server.possible_names_of(uri, &normal))
            .any(|own| policy.denies(name, own));
        let names = server.names_of(uri);
        let is_allowed_by_name = !names.is_empty() && names.iter().all(|own| policy.allows(name, own));
        let is_allowed = policy.allows_all_of(name)
            || (!has_dot_segment(uri) && (is_allowed_by_name || policy.allows_uri(name, uri)));
        if is_allowed && !is_denied { Ok(()) } else { Err(refusal(name, uri, LEFT_OUT)) }
    }

    /// The servers that list `uri` or a template for it. Failing that, those that use its scheme, or else all.
    fn candidates(&self, uri: &str) -> Vec<&str> {
        let tests: [&dyn Fn(&OfServer) -> bool; 3] = [
            &|server| server.places.contains_key(uri) || server.templates_for(uri).next().is_some(),
            &|server| server.schemes.contains(scheme(uri)),
            &|_| true,
        ];
        let passing = |test: &dyn Fn(&OfServer) -> bool| -> Vec<&str> {
            self.0.iter().filter(|(_, server)| test(server)).map(|(name, _)| name.as_str()).collect()
        };
        tests.into_iter().map(passing).find(|names| !names.is_empty()).unwrap_or_default()
    }
}

impl OfServer {
    /// The name of the resource or template that `uri` is, or else those of the templates that it fits.
    fn names_of(&self, uri: &str) -> Vec<&str> {
        if let Some(name) = self.listed_name(uri) {
            return vec![name];
        }
        let fitting = self.templates.iter().filter(|template| fits(&template.uri_template, uri));
        fitting.map(|template| template.name.as_str()).collect()
    }

    /// The names of all that the server might take `uri` for. `normal` is its normalized form.
    fn possible_names_of(&self, uri: &str, normal: &str) -> Vec<&str> {
        if let Some(name) = self.listed_name(uri) {
            return vec![name];
        }
        let listed = self.listed.iter().filter(|resource| normalized(&resource.uri) == normal);
        let is_possible =
            |template: &&ResourceTemplate| [uri, normal].iter().any(|uri| may_fit(&template.uri_template, uri));
        let templates = self.templates.iter().filter(is_possible).map(|template| template.name.as_str());
        listed.map(|resource| resource.name.as_str()).chain(templates).collect()
    }

    fn listed_name(&self, uri: &str) -> Option<&str> {
        let template = || self.templates.iter().find(|template| template.uri_template == uri);
        Some(self.places.get(uri).map(|&place| &self.listed[place].name).or_else(|| Some(&template()?.name))?)
    }

    /// Only the text before a template's first variable is compared. The server decides about the rest.
    fn templates_for(&self, uri: &str) -> impl Iterator<Item = &ResourceTemplate> {
        self.templates.iter().filter(move |template| uri.starts_with(start(&template.uri_template)))
    }

    fn starts(&self) -> impl Iterator<Item = &str> {
        let of_templates = self.templates.iter().map(|template| start(&template.uri_template));
        self.places.keys().map(String::as_str).chain(of_templates)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::runner::tests::policy;

    fn two_servers() -> Resources {
        let mut resources = Resources::default();
        for (name, uris, template) in [
            ("notes", ["note://index", "file:///readme"], "note://pages/{id}"),
            ("wiki", ["wiki://home", "file:///readme"], "note://{path}/history"),
        ] {
            let listed = uris.map(|uri| json!({ "uri": uri, "name": uri.rsplit('/').next() }));
            let templates = json!([{ "uriTemplate": template, "name": "page" }]);
            resources.add(name, from_value(json!(listed)).unwrap(), from_value(templates).unwrap());
        }
        resources
    }

    #[test]
    fn a_uri_stays_plain_only_if_no_other_server_could_answer_it() {
        let (resources, open) = (two_servers(), policy(&[], &[], false));
        for (name, uri, address) in [
            ("wiki", "wiki://home", "wiki://home"),
            ("wiki", "wiki://unlisted", "wiki://unlisted"),
            ("wiki", "file:///readme", "smith:wiki/file:///readme"),
            ("notes", "note://pages/{id}", "smith:notes/note://pages/{id}"),
            ("wiki", "note://{path}/history", "smith:wiki/note://{path}/history"),
            // One server cannot link to another's resource.
            ("notes", "wiki://home", "smith:notes/wiki://home"),
            ("notes", "smith:wiki/wiki://home", "smith:notes/smith:wiki/wiki://home"),
        ] {
            assert_eq!(resources.address(name, uri), address);
            assert_eq!(resources.route(&open, address).unwrap(), (name, uri));
        }
        for address in ["file:///readme", "other://x", "smith:absent/wiki://home"] {
            assert_eq!(resources.route(&open, address).unwrap_err().kind, Kind::NotFound);
        }
    }

    #[test]
    fn the_policy_holds_for_other_spellings_and_tells_templates_apart() {
        let mut resources = Resources::default();
        let listed = json!([{ "uri": "hr://files/secret", "name": "secret" }]);
        let templates = [("profile", "hr://{id}/profile"), ("pay", "hr://{id}/pay"), ("boss", "hr://boss/{part}")];
        let templates = templates.map(|(name, template)| json!({ "name": name, "uriTemplate": template }));
        resources.add("hr", from_value(listed).unwrap(), from_value(json!(templates)).unwrap());
        let passes = |allow: &[&str], deny: &[&str], uri| resources.route(&policy(allow, deny, false), uri).is_ok();

        for uri in ["HR://files/secret", "hr://files/a/../secret", "hr://files/%73ecret", "hr://files/secret/?a#b"] {
            assert!(!passes(&[], &["hr/secret"], uri) && !passes(&[], &["hr://files/secret"], uri), "{uri}");
        }
        assert!(passes(&["hr://files/public/*"], &[], "hr://files/public/a..b"));
        for uri in ["hr://files/public/../secret", "hr://files/public/%2E%2e%2Fsecret", r"hr://files/public/..\secret"]
        {
            assert!(!passes(&["hr://files/public/*"], &[], uri), "{uri}");
        }
        for (allow, deny) in [(&["profile"][..], &[][..]), (&[], &["pay", "boss"])] {
            assert!(passes(allow, deny, "hr://7/profile"));
            for uri in ["hr://7/pay", "hr://7/pay?/profile", "hr://boss/profile"] {
                assert!(!passes(allow, deny, uri), "{uri}");
            }
            assert_eq!(json!(resources.templates(&policy(allow, deny, false))), json!([templates[0]]));
        }
    }

    #[test]
    fn a_pattern_for_tools_does_not_allow_a_uri_that_happens_to_fit_it() {
        let resources = two_servers();
        let table: [(&[&str], &[&str], bool); 7] = [
            (&["wiki"], &[], true),
            (&["wiki/*"], &[], true),
            (&["wiki://*"], &[], true),
            (&["*_read"], &[], false),
            (&["wiki/home"], &[], false),
            (&[], &["*_read"], false),
            (&["wiki"], &["wiki/wiki://private*"], false),
        ];
        for (allow, deny, expected) in table {
            let routed = resources.route(&policy(allow, deny, true), "wiki://private?_read");
            assert_eq!(routed.is_ok(), expected, "{allow:?} {deny:?}");
        }
    }
}
