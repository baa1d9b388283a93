- name: seed-clinic
  description: Fills a development database with invented clinics, practitioners, patients and appointments.
  tags: [fixtures, seed, development]
  capabilities: [generate synthetic patients]
- name: slot-explain
  description: Shows which availability rule makes a given appointment slot bookable or unavailable.
  tags: [scheduling, availability, debugging]
  capabilities: [trace buffers and leave blocks]
- name: dst-check
  description: Finds recurring appointments that shift, repeat or vanish at daylight saving transitions.
  tags: [timezone, recurrence]
  capabilities: []
- name: phi-scrub
  description: Redacts patient names, birth dates and other identifying health information from log files.
  tags: [privacy, logs, hipaa]
  capabilities: [mask record numbers]
- name: reminder-preview
  description: Renders SMS and email reminder templates for a sample appointment without sending them.
  tags: [notifications, templates, sms, email]
  capabilities: [count SMS segments]
- name: fhir-validate
  description: Validates FHIR R4 resources against the profiles our EHR partners require.
  tags: [fhir, ehr, validation]
  capabilities: [check bundles, report cardinality errors]
- name: hl7-decode
  description: Breaks an HL7 v2 message into labelled segments and fields.
  tags: [hl7, integration]
  capabilities: [read SIU and ADT messages]
- name: locale-gaps
  description: Lists missing and unused translation keys across the web and mobile apps.
  tags: [i18n, web, mobile]
  capabilities: []
- name: migration-lint
  description: Flags schema migrations that take long locks or cannot be rolled back.
  tags: [database, migrations, safety]
  capabilities: [detect table rewrites]
- name: api-break
  description: Compares two OpenAPI specifications and reports changes that break existing clients.
  tags: [openapi, compatibility]
  capabilities: []
- name: payment-webhook-replay
  description: Sends signed Stripe test events for deposits and refunds to the local backend.
  tags: [payments, stripe, webhooks]
  capabilities: [simulate failed charges]
- name: insurer-mock
  description: Runs a fake insurance eligibility service with configurable coverage responses.
  tags: [insurance, mock, testing]
  capabilities: [return copays and denials]
- name: a11y-sweep
  description: Audits the booking pages for WCAG accessibility violations.
  tags: [accessibility, web]
  capabilities: [check contrast, check ARIA labels]
- name: store-shots
  description: Captures framed App Store and Google Play screenshots at every required device size.
  tags: [mobile, screenshots, release]
  capabilities: []
- name: crash-symbols
  description: Symbolicates iOS and Android crash reports using the matching build's debug symbols.
  tags: [mobile, crashes, debugging]
  capabilities: [apply dSYM and R8 mappings]
- name: flag-set
  description: Shows and toggles feature flags for an individual clinic.
  tags: [feature-flags, tenants]
  capabilities: []
- name: booking-race
  description: Fires concurrent reservations at one local test slot to check that only one succeeds.
  tags: [concurrency, testing, booking]
  capabilities: [reproduce double bookings]
- name: role-matrix
  description: Prints which staff and patient roles are permitted to call each backend endpoint.
  tags: [authorization, rbac, audit]
  capabilities: []
- name: ics-lint
  description: Checks generated calendar invitations for iCalendar errors and mail client quirks.
  tags: [calendar, ics, validation]
  capabilities: [check UID and SEQUENCE]
- name: flaky-rank
  description: Ranks tests by how often they fail intermittently in recent CI runs.
  tags: [ci, tests, reliability]
  capabilities: []
