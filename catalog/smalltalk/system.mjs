// Finds classes, methods and packages by name.
import { createHash } from "node:crypto";
import { receiver, st } from "./amber.mjs";

/** @import { St } from "./amber.mjs" */

/** Classes and traits. @returns {St[]} */
export const classes = () => st.Smalltalk._classes();

/** A trait has no class side. @param {St} owner @returns {St[]} */
export const sides = (owner) => (isTrait(owner) ? [owner] : [owner, owner._theMetaClass()]);

/** Leaves out what a trait supplies. @param {St} side @returns {St[]} */
export const methodsOf = (side) => Object.values(side.methods).filter((method) => method._origin() === side);

export const methods = () => classes().flatMap(sides).flatMap(methodsOf);

/** @param {St} method */
export const label = (method) => `${method._origin()._name()}>>${method.selector}`;

/** @param {St} method */
export const hash = (method) => createHash("sha256").update(method.source).digest("hex").slice(0, 16);

/** @param {St} owner */
export const isTrait = (owner) => owner._class() === st.Trait;

/** Nearest first. @param {St} side @returns {St[]} */
export function superclassesOf(side) {
  const parent = isTrait(side) ? null : side._superclass();
  return receiver(parent)._isNil() ? [] : [parent, ...superclassesOf(parent)];
}

export const builtIn = new Set(classes());

/** `Foo` or `Foo class`. @param {string} name @returns {St} */
export function sideNamed(name) {
  const found = classes()
    .flatMap(sides)
    .find((side) => side._name() === name);
  if (!found) throw new Error(`No class named ${name}`);
  return found;
}

/** @param {string} name @returns {St} */
export const classNamed = (name) => sideNamed(name)._theNonMetaClass();

/** @param {St} side @param {string} selector @returns {St} */
export const methodAt = (side, selector) => (Object.hasOwn(side.methods, selector) ? side.methods[selector] : null);

/** @param {string} className @param {string} selector @returns {St} */
export function methodNamed(className, selector) {
  const found = methodAt(sideNamed(className), selector);
  if (!found) throw new Error(`No method ${className}>>${selector}`);
  return found;
}

/** @returns {St[]} */
export const packages = () => st.Smalltalk._packages();

/** @param {string} name @returns {St} */
export function packageNamed(name) {
  const found = packages().find((each) => each._name() === name);
  if (!found) throw new Error(`No package named ${name}`);
  return found;
}

/** @param {string} name */
export const referencesTo = (name) => methods().filter((method) => method._referencedClasses().includes(name));
