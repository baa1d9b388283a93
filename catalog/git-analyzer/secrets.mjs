// What secrets look like. The most telling shape comes first, and a group marks the secret part.
const SHAPES = Object.entries({
  "private key": /-----BEGIN [A-Z ]*PRIVATE KEY/,
  "AWS access key": /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/,
  "GitHub token": /\b(?:gh[pousr]_|github_pat_)\w{30,}/,
  "GitLab token": /\bglpat-[\w-]{20,}/,
  "Slack token": /\bxox[abprs]-[\w-]{10,}/,
  "Google API key": /\bAIza[\w-]{35}/,
  "API key": /\b(?:[sr]k_live_|sk-|npm_)[\w-]{24,}/,
  "JSON Web Token": /\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}/,
  "password in a URL": /:\/\/[^\s:/@]+:([^\s/@${}<>]{4,})@/,
  "assigned secret":
    /(?:password|passwd|secret|token|(?:api|secret|access)_?key)["']?\s*[:=]\s*["']([^\s"'${}<>]{8,})["']/i,
  "secret in a variable": /(?:PASSWORD|SECRET|TOKEN|_KEY)=([^\s"'${}<>]{8,})/,
});

/**
 * The first likely secret on a line, masked. Only a long one shows its first characters.
 * @param {string} line
 */
export function findSecret(line) {
  for (const [kind, shape] of SHAPES) {
    const match = shape.exec(line);
    if (!match) continue;
    const secret = match[1] ?? match[0];
    return { kind, masked: `${secret.length >= 20 ? secret.slice(0, 4) : ""}********` };
  }
}
