"""What rules add to a request to a host that a secret is bound to."""

import os
import subprocess
from functools import partial
from pathlib import Path

from harness import medians, run, show, timed
from project import Project

REQUESTS = 200
SERVER = """
const [key, cert] = process.argv.slice(1).map((path) => fs.readFileSync(path));
const server = https.createServer({ key, cert }, ({ headers }, reply) => reply.end(headers.authorization.slice(-1)));
server.listen(0, '127.0.0.1', () => console.log(server.address().port));
process.stdin.on('end', () => process.exit()).resume();
"""
LOOP = """
const headers = { authorization: `Bearer ${process.env.BENCH_TOKEN}` };
let replies = '';
for (let n = 0; n < REQUESTS; n++) replies += await (await fetch(`URL/repos/ada/shop/issues/${n}`, { headers })).text();
return replies;
"""
TOKEN = "k7Qz93LmXw41Rb8T!"
# Only the last one allows the benchmark's requests.
RULES = [f"GET /repos/*/*/other-{number}/**" for number in range(49)] + ["GET /repos/*/*/issues/*"]


def rules(work: Path) -> None:
    project = Project(work / "rules")
    key, certificate = work / "key.pem", work / "certificate.pem"
    subject = "-subj /CN=localhost -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE"
    new = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes {subject}"
    run("openssl", *new.split(), "-keyout", key, "-out", certificate)
    pipe = subprocess.PIPE
    with subprocess.Popen(["node", "-e", SERVER, key, certificate], stdin=pipe, stdout=pipe) as api:
        assert api.stdout
        host = f"localhost:{int(api.stdout.readline())}"
        body = LOOP.replace("REQUESTS", str(REQUESTS)).replace("URL", f"https://{host}")
        secrets = [{"name": "BENCH_TOKEN", "hosts": [host]}]
        networks = {"bench-ruled": {"host": host, "allow": RULES}, "bench-free": host}
        for name, entry in networks.items():
            project.create_from(name, body, permissions={"network": [entry], "secrets": secrets})

        usual = dict(os.environ)
        os.environ |= {"SMITH_CA_FILE": str(certificate), "BENCH_TOKEN": TOKEN}
        with project.serve("--all") as server:
            os.environ.clear()
            os.environ |= usual

            def call(name: str) -> None:
                assert server.text_of(name) == TOKEN[-1] * REQUESTS

            took = medians(31, **{name: partial(timed, partial(call, name)) for name in networks})
    ruled, free = (took[name] / REQUESTS for name in networks)
    show(f"A request to a bound host, with {len(RULES)} rules", ruled, "The same with none", free)
    project.remove_images()
