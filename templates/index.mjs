// The supervisor. It alone speaks MCP, validates and enforces limits; handlers run in worker processes.
import { Link } from "./runtime/link.mjs";
import { readManifest } from "./runtime/manifest.mjs";
import { RELOAD } from "./runtime/protocol.mjs";
import { prepare } from "./runtime/setup.mjs";
import { openStdin } from "./runtime/stdin.mjs";
import { Toolbox } from "./runtime/toolbox.mjs";

async function main() {
  // PID 1 gets no default signal handling.
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => process.exit(0));

  const manifest = readManifest();
  const link = new Link(openStdin(), process.stdout);
  const surroundings = await prepare(manifest, link);
  const runs = surroundings.scratch && (await import("./runtime/runs/runs.mjs"));
  const toolbox = runs ? new runs.Runs(surroundings, link) : new Toolbox(manifest, surroundings);
  link.onControl(RELOAD, () => toolbox instanceof Toolbox && toolbox.reloadHandlers());

  // Loaded last, so that the first worker boots while the SDK does.
  const { serve } = await import("./runtime/server.mjs");
  await serve(manifest, toolbox, link);
  process.exit(0);
}

main().catch((error) => {
  console.error(`smith: ${error.message}`);
  process.exit(1);
});
