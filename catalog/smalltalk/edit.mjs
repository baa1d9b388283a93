// The tools that change classes, methods and settings.
import { st } from "./amber.mjs";
import { listing } from "./caps.mjs";
import * as system from "./system.mjs";

/** @import { Args, St } from "./amber.mjs" */

// Characters, strings, comments, literal arrays, symbols and keywords match whole, so a name inside one is left alone.
const TOKEN = /\$[^]|'[^']*'|"[^"]*"|#\(|[()]|#?[A-Za-z][A-Za-z0-9]*(?::(?!=))?/g;

/** @param {string} source @param {string} from @param {string} to */
function renamed(source, from, to) {
  let literalDepth = 0;
  return source.replace(TOKEN, (token) => {
    if (token === "#(" || (literalDepth && token === "(")) literalDepth++;
    else if (literalDepth && token === ")") literalDepth--;
    return token === from && !literalDepth ? to : token;
  });
}

/** @param {string} name */
function requireFree(name) {
  if (name in st) throw new Error(`${name} already exists`);
}

/** Amber's own code finds its classes by name. @param {string} name */
function ownClass(name) {
  const found = system.sideNamed(name);
  if (found._isMetaclass()) throw new Error(`${name} is a class side: name the class`);
  if (system.builtIn.has(found)) throw new Error(`${name} is part of Amber`);
  return found;
}

/** @param {St} side @param {string} source @param {string} protocol @returns {St} */
const compile = (side, source, protocol) => st.Compiler._new()._compile_forClass_protocol_(source, side, protocol);

/** An extension of a package that does not exist would be exported by none. @param {string} protocol */
function checked(protocol) {
  if (protocol.startsWith("*")) system.packageNamed(protocol.slice(1));
  return protocol;
}

/** @param {Args} args */
export function define_class({
  class_name,
  superclass,
  instance_variables,
  class_instance_variables,
  package_name,
  comment,
}) {
  requireFree(class_name);
  const parent = system.sideNamed(superclass);
  if (parent._isMetaclass() || system.isTrait(parent)) throw new Error(`${superclass} cannot be a superclass`);
  const created = st.ClassBuilder._new()._superclass_subclass_slots_package_(
    parent,
    class_name,
    instance_variables,
    package_name,
  );
  created._theMetaClass()._slots_(class_instance_variables);
  if (comment) created._comment_(comment);
  return { defined: class_name };
}

/** @param {Args} args */
export function define_method({ class_name, source, protocol, expected_hash }) {
  const side = system.sideNamed(class_name);
  const { selector } = compile(side, source, "as yet unclassified");
  const old = system.methodAt(side, selector);
  if (expected_hash !== undefined && expected_hash !== (old ? system.hash(old) : "")) {
    throw new Error(`${class_name}>>${selector} has changed since it was read. Read it again with get_method_source`);
  }
  const method = side._compile_protocol_(source, checked(protocol ?? old?._protocol() ?? "as yet unclassified"));
  return { defined: system.label(method), hash: system.hash(method) };
}

/** @param {Args} args */
export function classify_method_in_class_under({ class_name, method_name, protocol }) {
  const method = system.methodNamed(class_name, method_name);
  method._origin()._compile_protocol_(method.source, checked(protocol));
  return { classified: system.label(method), protocol };
}

/** @param {Args} args */
export function rename_class({ class_name, new_name }) {
  const target = ownClass(class_name);
  requireFree(new_name);
  // Compiled first, so that a failure changes nothing.
  const updates = system.referencesTo(class_name).map((method) => {
    const side = method._origin();
    return [side, compile(side, renamed(method.source, class_name, new_name), method._protocol())];
  });
  target._rename_(new_name);
  for (const [side, method] of updates) side._addCompiledMethod_(method);
  return { renamed: new_name, updated: listing(updates.map(([, method]) => system.label(method))) };
}

/** @param {Args} args */
export function remove_class({ class_name }) {
  st.Smalltalk._removeClass_(ownClass(class_name));
  return { removed: class_name, still_referenced_by: listing(system.referencesTo(class_name).map(system.label)) };
}

/** @param {Args} args */
export function remove_method({ class_name, method_name }) {
  const method = system.methodNamed(class_name, method_name);
  const removed = system.label(method);
  if (method._origin()._name() !== class_name) throw new Error(`It comes from a trait, as ${removed}`);
  method._origin()._removeCompiledMethod_(method);
  return { removed };
}

/** @param {Args} args */
export const apply_settings = ({ settings }) => ({ settings: { ...Object.assign(st.SmalltalkSettings, settings) } });
