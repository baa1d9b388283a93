// Run once, at image build. Names the user that tools run as, since `whoami`, ssh and many libraries need a name.
const { appendFileSync, readFileSync, writeFileSync } = require("node:fs");

const ENTRIES = { "/etc/passwd": "smith:x:1000:1000::/tmp:/bin/sh", "/etc/group": "smith:x:1000:" };

for (const [file, entry] of Object.entries(ENTRIES)) {
  appendFileSync(file, "");
  // The first entry for an ID counts, so the name is the same on every base.
  writeFileSync(file, `${entry}\n${readFileSync(file, "utf8")}`);
}
