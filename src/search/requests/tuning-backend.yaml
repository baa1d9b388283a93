- name: flag-toggle
  description: Turns a feature flag on or off in an environment.
  tags: [flags]
  capabilities: [enable a feature]
- name: queue-depth
  description: Shows how many jobs wait in each background queue.
  tags: [jobs]
  capabilities: [queue backlog]
- name: error-top
  description: Lists the most frequent errors of the last day from Sentry.
  tags: [errors]
- name: user-impersonate
  description: Creates a short-lived login link to act as a user.
  tags: [support]
  capabilities: [sign in as a customer]
- name: migration-status
  description: Shows which database migrations have not run yet.
- name: cache-clear
  description: Clears the application cache for a key prefix.
  tags: [cache]
  capabilities: [flush cached entries]
- name: webhook-replay
  description: Sends a failed webhook again.
- name: changelog-draft
  description: Writes release notes from the merged pull requests.
  tags: [release]
  capabilities: [draft a changelog]
- name: rate-limit-set
  description: Changes a customer's API rate limit.
- name: bundle-size
  description: Measures the size of the JavaScript bundle and its largest modules.
  tags: [frontend]
- name: i18n-missing
  description: Finds translation keys that are missing in a locale.
  tags: [i18n]
