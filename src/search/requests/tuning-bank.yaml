- name: ledger-diff
  description: Compares the core ledger with the card processor's settlement file and lists unmatched transactions.
  tags: [ledger, cards, finance]
  capabilities: [reconcile a settlement day]
- name: kyc-stub
  description: Runs a stand-in identity verification provider that returns scripted outcomes.
  tags: [kyc, testing, mock]
  capabilities: [simulate a failed identity check]
- name: iban-gen
  description: Generates valid test IBANs and account numbers for a country.
  tags: [testing, accounts]
  capabilities: [make fake bank details]
- name: sepa-lint
  description: Validates SEPA payment XML against the ISO 20022 schema and the bank's own rules.
  tags: [sepa, payments, xml]
  capabilities: [check a pain.001 file]
- name: fraud-backtest
  description: Runs a draft fraud rule over last month's transactions and counts hits and false alarms.
  tags: [fraud, rules]
  capabilities: [try a rule on past data]
- name: statement-render
  description: Renders a monthly account statement with sample data for design review.
  tags: [statements, pdf, templates]
  capabilities: [preview a statement template]
- name: rate-curve
  description: Fetches central bank interest rates and builds the day's discount curve.
  tags: [rates, treasury]
  capabilities: [get the yield curve]
- name: access-review
  description: Lists staff who hold production roles and when each last used them.
  tags: [security, audit, iam]
  capabilities: [find unused privileges]
- name: batch-rerun
  description: Reruns a failed overnight batch job from its last checkpoint.
  tags: [batch, operations]
  capabilities: [resume a batch job]
- name: pan-scan
  description: Searches logs and buckets for unmasked card numbers.
  tags: [pci, security, logs]
  capabilities: [detect card data leaks]
