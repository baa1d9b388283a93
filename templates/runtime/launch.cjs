// Runs the bundled supervisor from V8's code cache, which skips parsing and compiling the SDK.
const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const { Script } = require("node:vm");

const filename = `${__dirname}/supervisor.cjs`;
const cache = `${__dirname}/supervisor.cache`;

// V8 checks the cache itself, and compiles as usual if another Node wrote it.
const script = new Script(`(function (require, module, exports, __dirname) {${readFileSync(filename, "utf8")}\n})`, {
  filename,
  cachedData: existsSync(cache) ? readFileSync(cache) : undefined,
});
if (process.argv.includes("--write-cache")) process.on("exit", () => writeFileSync(cache, script.createCachedData()));
script.runInThisContext()(require, module, exports, __dirname);
