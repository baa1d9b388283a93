//! Specs without a handler, as MCPSmith writes them. Such a spec takes on a hand-written implementation or a built-in tool.

use std::sync::Arc;

use crate::{
    builtin,
    error::Result,
    spec::{Case, Field, Permissions, Source, Spec},
    yaml::Fault,
};

pub fn adopt(source: &mut Source, is_hand_written: bool) -> Result<()> {
    if is_hand_written { hand_written(source) } else { built_in(source) }?;
    let has_no_fixtures = |case: &&mut Case| !case.needs_setup() && case.sockets.is_empty();
    Arc::make_mut(&mut source.spec).tests.iter_mut().filter(has_no_fixtures).for_each(|case| case.live = true);
    Ok(())
}

/// MCPSmith ran its tools with the network open, so that is what one asks for unless its spec says otherwise.
fn hand_written(source: &mut Source) -> Result<()> {
    let spec = Arc::make_mut(&mut source.spec);
    let permissions = spec.permissions.get_or_insert_with(Permissions::open_network);
    let needs_relay = !permissions.sockets.is_empty() || !permissions.routes(&spec.env).unwrap_or_default().is_empty();
    let has_fixtures = spec.tests.iter().any(Case::needs_setup);
    match [("permissions", needs_relay), ("tests", has_fixtures)]
        .into_iter()
        .find(|(_, needs_supervisor)| *needs_supervisor)
    {
        Some((key, _)) => {
            let message =
                "allowlists, sockets and fixtures need smith's supervisor, which a hand-written implementation lacks";
            Err(source.document.explain(Fault::at(key, message, "do without them, or move the code into `handler:`")))
        }
        None => Ok(()),
    }
}

fn built_in(source: &mut Source) -> Result<()> {
    let Source { spec, document, files, .. } = source;
    let Some(Source { spec: known, files: known_files, .. }) =
        builtin::source(&spec.name)?.filter(|known| accepts(&known.spec, spec))
    else {
        let names: Vec<_> = spec.inputs.iter().map(Field::name).collect();
        let example = format!(
            "handler:\n  node: |\n    export default async ({{ {} }}, ctx) => {{\n      return {{ … }};\n    }};",
            names.join(", ")
        );
        let problem = "the spec has no handler, hand-written implementation, or built-in tool that fits";
        let fault = Fault::at("", problem, format!("add such as:\n{example}"));
        return Err(document.explain(fault));
    };
    let (spec, known) = (Arc::make_mut(spec), Arc::unwrap_or_clone(known));
    files.extend(known_files);
    spec.include.extend(known.include);
    spec.env = known.env.into_iter().chain(spec.env.clone()).collect();
    spec.docker.packages.extend(known.docker.packages);
    spec.docker.dependencies.extend(known.docker.dependencies);
    spec.permissions = spec.permissions.take().or(known.permissions);
    spec.handler = known.handler;
    Ok(())
}

/// Whether every call that `spec` lets through is one that the built-in handler understands.
fn accepts(known: &Spec, spec: &Spec) -> bool {
    let all_known = spec
        .inputs
        .iter()
        .all(|input| known.inputs.iter().any(|own| own.name() == input.name() && own.kind() == input.kind()));
    let mut needed = known.inputs.iter().filter(|own| own.is_required());
    let same_language = spec.docker.base_image.is_none() || spec.ecosystem() == known.ecosystem();
    known.tools.is_empty()
        && spec.tools.is_empty()
        && same_language
        && all_known
        && needed.all(|own| spec.inputs.iter().any(|input| input.name() == own.name() && input.is_required()))
}
