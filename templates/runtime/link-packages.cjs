// Run at image build, after an installer of Node packages. It keeps only the node_modules folders, points the links to
// the project's own packages at the project's code, and lets code anywhere in the image find the packages.
const fs = require("node:fs");
const { dirname, join, relative, resolve } = require("node:path");

// `overlay` is copied to the image's root. `folder` has the spec's manifest, and `root` its workspace.
const [toolchain, overlay, code, folder, root] = process.argv.slice(2);
const packages = join(toolchain, "packages");
/** These record the registry's address, which may hold a password. */
const INSTALLERS_NOTES = [".modules.yaml", ".yarn-integrity", ".package-lock.json", ".pnpm/lock.yaml"];

const entries = (/** @type {string} */ path) => fs.readdirSync(path, { withFileTypes: true });

/**
 * @param {string} target
 * @param {string} path Nothing happens if it exists.
 */
function link(target, path) {
  fs.mkdirSync(dirname(path), { recursive: true });
  if (!fs.lstatSync(path, { throwIfNoEntry: false })) fs.symlinkSync(target, path);
}

/**
 * @param {string} path
 * @returns {string[]} The project's folders that have a manifest.
 */
function projectFolders(path) {
  const below = entries(path).filter((entry) => entry.isDirectory() && entry.name !== "node_modules");
  const own = fs.existsSync(join(path, "package.json")) ? [relative(packages, path)] : [];
  return [...own, ...below.flatMap(({ name }) => projectFolders(join(path, name)))];
}

/**
 * @param {string} path A folder in `modules`.
 * @param {string} modules
 */
function redirectOwnPackages(path, modules) {
  for (const entry of entries(path)) {
    const place = join(path, entry.name);
    if (entry.isDirectory()) redirectOwnPackages(place, modules);
    if (!entry.isSymbolicLink()) continue;
    const target = relative(packages, resolve(path, fs.readlinkSync(place)));
    if (!folders.includes(target)) continue;
    fs.unlinkSync(place);
    fs.symlinkSync(join(code, target), place);
    // An installer links no program whose file is missing, as all of the project's code is here.
    const { name = "", bin = {} } = JSON.parse(fs.readFileSync(join(packages, target, "package.json"), "utf8"));
    const programs = typeof bin === "string" ? { [name]: bin } : bin;
    for (const [program, file] of Object.entries(programs)) {
      link(join(code, target, file), join(modules, ".bin", program.split("/").pop() ?? ""));
    }
  }
}

/** @param {string} path */
function removeManifests(path) {
  for (const entry of entries(path).filter(({ name }) => name !== "node_modules")) {
    if (entry.isDirectory()) removeManifests(join(path, entry.name));
    else fs.unlinkSync(join(path, entry.name));
  }
}

/**
 * @param {string} from
 * @param {string} to Gets a link to each package and program in `from` that it lacks.
 */
function merge(from, to) {
  for (const { name } of entries(from)) {
    if (name === ".bin" || name.startsWith("@")) merge(join(from, name), join(to, name));
    else link(join(from, name), join(to, name));
  }
}

const folders = projectFolders(packages);
const modulesOf = (/** @type {string} */ path) => join(packages, path, "node_modules");
for (const modules of folders.map(modulesOf)) {
  fs.mkdirSync(modules, { recursive: true });
  redirectOwnPackages(modules, modules);
  for (const file of INSTALLERS_NOTES) fs.rmSync(join(modules, file), { force: true });
}
removeManifests(packages);
fs.writeFileSync(join(toolchain, "folders.json"), JSON.stringify(folders));

const merged = join(toolchain, "node_modules");
fs.mkdirSync(merged);
for (const path of [folder, root]) merge(modulesOf(path), merged);
link(merged, join(overlay, "node_modules"));
link(merged, join(overlay, "app/node_modules"));
// The included files of a workspace's package find that package's own dependencies.
for (const path of folders.filter(Boolean)) link(modulesOf(path), join(overlay, "app/tool/src", path, "node_modules"));
