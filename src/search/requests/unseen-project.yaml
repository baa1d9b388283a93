- name: seed-dev-db
  description: Resets the local database and fills it with sample merchants, products and orders.
  tags: [database, fixtures, development]
  capabilities: [wipe local data, generate sample orders]
- name: replay-stripe-webhook
  description: Re-sends a recorded Stripe event to the local server with a valid signature.
  tags: [stripe, webhooks, payments]
  capabilities: [replay an event by id, sign test payloads]
- name: flaky-test-report
  description: Ranks tests that both passed and failed on the same commit in recent CI runs.
  tags: [ci, tests, flaky]
  capabilities: [compute failure rate per test]
- name: i18n-gaps
  description: Lists translation keys that are missing or unused in each locale.
  tags: [i18n, translations, frontend]
  capabilities: [find missing keys, find unused keys]
- name: preview-env
  description: Creates or tears down a temporary deployment for a pull request.
  tags: [deploy, preview, kubernetes]
  capabilities: [deploy a branch, destroy a preview, print the preview URL]
- name: flag-switch
  description: Reads and sets LaunchDarkly feature flags per environment or merchant.
  tags: [feature-flags, launchdarkly, rollout]
  capabilities: [toggle a flag, set rollout percentage]
- name: mint-test-jwt
  description: Issues a short-lived development access token for a test user and role.
  tags: [auth, jwt]
  capabilities: []
- name: migration-lint
  description: Checks pending SQL migrations for table locks and destructive changes.
  tags: [migrations, postgres, lint, safety]
  capabilities: [flag non-concurrent indexes, warn on dropped columns]
- name: release-notes
  description: Drafts a changelog from the labels and titles of pull requests merged since the last tag.
  tags: [release, changelog, github]
  capabilities: [group changes by label]
- name: bundle-budget
  description: Compares storefront JavaScript bundle sizes with main and with the size budget.
  tags: [frontend, webpack, performance]
  capabilities: [report gzip size per chunk, name the heaviest imports]
- name: dlq-redrive
  description: Shows messages in the SQS dead-letter queues and moves them back for processing.
  tags: [sqs, queues, jobs, aws]
  capabilities: [peek at failed messages, requeue messages]
- name: trace-request
  description: Gathers log lines from all services for a request id into one timeline.
  tags: [logs, loki, debugging]
  capabilities: [search by correlation id]
- name: whos-on-call
  description: Prints the current and next PagerDuty responder for a team.
  tags: [pagerduty, on-call]
  capabilities: []
- name: openapi-breaking
  description: Diffs two versions of the OpenAPI spec and reports backward-incompatible changes.
  tags: [api, openapi, compatibility]
  capabilities: [detect removed endpoints, detect newly required fields]
- name: email-preview
  description: Renders a transactional MJML email template with sample data.
  tags: [email, templates, mjml]
  capabilities: [render in a chosen locale, show mobile and desktop widths]
- name: license-audit
  description: Checks the licenses of npm and Python dependencies against the company allowlist.
  tags: [licenses, dependencies, compliance]
  capabilities: [flag copyleft packages, write third-party notices]
- name: reindex-products
  description: Rebuilds the Elasticsearch product index and swaps the alias when done.
  tags: [elasticsearch, search, catalog]
  capabilities: [full rebuild, reindex one merchant]
- name: scrub-dump
  description: Replaces personal data in a database dump with consistent fake values.
  tags: [privacy, pii, database, gdpr]
  capabilities: [mask names and emails, preserve relations]
- name: shipping-quote
  description: Calculates carrier rates for a parcel's weight, size and destination using our rate cards.
  tags: [shipping, pricing, carriers]
  capabilities: [compare UPS and DHL, itemize surcharges]
- name: payout-reconcile
  description: Matches Stripe payouts against the internal ledger and lists discrepancies.
  tags: [finance, stripe, ledger, reconciliation]
  capabilities: [reconcile a date range, list unmatched transactions]
