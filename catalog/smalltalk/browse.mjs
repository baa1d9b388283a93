// The tools that only read.
import { st } from "./amber.mjs";
import { capped, listing, page } from "./caps.mjs";
import * as system from "./system.mjs";

/** @import { Args, St } from "./amber.mjs" */

/** @param {St[]} owners @param {number} [offset] */
const names = (owners, offset) =>
  listing(
    owners.map((owner) => owner._name()),
    offset,
  );

/** @param {(method: St) => boolean} wanted @param {number} offset */
const methodsWhere = (wanted, offset) => listing(system.methods().filter(wanted).map(system.label), offset);

/** @param {string} text @param {string} query */
const like = (text, query) => text.toLowerCase().includes(query.toLowerCase());

/** @param {Args} args */
export const list_packages = ({ offset }) => names(system.packages(), offset);

/** @param {Args} args */
export const list_classes = ({ package_name, offset }) =>
  names(
    package_name === undefined ? system.classes() : system.packageNamed(package_name)._classes()._asArray(),
    offset,
  );

/** @param {Args} args */
export function list_methods({ class_name, package_name, offset }) {
  if ((class_name === undefined) === (package_name === undefined)) throw new Error("Give class_name or package_name");
  let found;
  if (class_name === undefined) {
    const home = system.packageNamed(package_name);
    found = system.methods().filter((method) => method._package() === home);
  } else {
    const side = system.sideNamed(class_name);
    found = (side._isMetaclass() ? [side] : system.sides(side)).flatMap(system.methodsOf);
  }
  const entries = found.map((method) => ({ method: system.label(method), protocol: method._protocol() }));
  return page(
    entries.sort((a, b) => (a.method < b.method ? -1 : 1)),
    offset,
  );
}

/** @param {Args} args */
export function list_extended_classes({ package_name, offset }) {
  const home = system.packageNamed(package_name);
  const owners = system
    .methods()
    .filter((method) => method._package() === home)
    .map((method) => method._origin()._theNonMetaClass());
  return names(
    owners.filter((owner) => owner._package() !== home),
    offset,
  );
}

/** @param {Args} args */
export function get_class_source({ class_name }) {
  const [out, exporter] = [st.String._new()._writeStream(), st.ChunkExporter._new()];
  for (const side of system.sides(system.classNamed(class_name))) exporter._exportBehavior_on_(side, out);
  return capped(out._contents());
}

/** @param {Args} args */
export function get_method_source({ class_name, method_name }) {
  const method = system.methodNamed(class_name, method_name);
  return { source: capped(method.source), protocol: method._protocol(), hash: system.hash(method) };
}

/** @param {Args} args */
export const get_class_comment = ({ class_name }) => ({ comment: capped(system.classNamed(class_name)._comment()) });

/** @param {Args} args */
export function hierarchy_of_class({ class_name, offset }) {
  const side = system.sideNamed(class_name);
  if (system.isTrait(side)) throw new Error(`${class_name} is a trait, which has no hierarchy`);
  const superclasses = system.superclassesOf(side).map((each) => each._name());
  return { superclasses, subclasses: names(side._subclasses(), offset) };
}

/** @param {Args} args */
export const search_classes_like = ({ query, offset }) =>
  names(
    system.classes().filter((each) => !system.isTrait(each) && like(each._name(), query)),
    offset,
  );

/** @param {Args} args */
export const search_traits_like = ({ query, offset }) =>
  names(
    system.classes().filter((each) => system.isTrait(each) && like(each._name(), query)),
    offset,
  );

/** @param {Args} args */
export const search_methods_like = ({ query, offset }) => methodsWhere((each) => like(each.selector, query), offset);

/** @param {Args} args */
export const methods_containing = ({ query, offset }) => methodsWhere((each) => like(each.source, query), offset);

/** @param {Args} args */
export const search_implementors = ({ method_name, offset }) =>
  methodsWhere((each) => each.selector === method_name, offset);

/** @param {Args} args */
export const search_references = ({ method_name, offset }) =>
  methodsWhere((each) => each._messageSends().includes(method_name), offset);

/** @param {Args} args */
export const search_references_to_class = ({ class_name, offset }) =>
  listing(system.referencesTo(class_name).map(system.label), offset);

export const get_settings = () => ({ settings: { ...st.SmalltalkSettings } });
