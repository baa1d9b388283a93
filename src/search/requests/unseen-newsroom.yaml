- name: headline-fit
  description: "Checks whether a headline will be truncated on homepage cards and in search results."
  tags: [headlines, seo]
  capabilities: ["measure headline pixel width", "show the cut-off point"]
- name: embargo-list
  description: "Lists the stories currently under embargo and the time each embargo lifts."
- name: hero-crop
  description: "Crops a lead photo around its focal point into the site's standard aspect ratios."
  tags: [images, photo-desk]
  capabilities: ["make 16:9, 4:3 and square crops"]
- name: photo-credit-audit
  description: "Finds published images that have no photographer or agency credit."
- name: dead-link-scan
  description: "Scans article bodies for outbound links that no longer resolve."
  tags: [links, archive, quality]
  capabilities: ["report 404s and timeouts", "limit the scan to a section"]
- name: slug-rename
  description: "Changes a published article's URL slug and adds a permanent redirect from the old address."
- name: edge-purge
  description: "Purges an article or section page from the CDN cache so readers get the latest version."
  tags: [cdn, cache, ops]
  capabilities: ["invalidate by URL", "invalidate by surrogate key"]
- name: meter-reset
  description: "Resets a test reader's paywall meter so their free article count starts again from zero."
- name: newsletter-proof
  description: "Sends a test copy of a draft newsletter to staff inboxes before it goes to subscribers."
  tags: [newsletter, email]
  capabilities: ["send to a seed list", "send to a single address"]
- name: push-preview
  description: "Renders how a breaking news push alert will look on iOS and Android lock screens."
- name: wire-replay
  description: "Replays recorded AP and Reuters wire messages into the local ingest service."
  tags: [wire, ingest, testing]
  capabilities: ["replay a time range", "adjust playback speed"]
- name: byline-merge
  description: "Merges duplicate author profiles and moves their articles to the surviving byline."
- name: add-correction
  description: "Appends a dated correction notice to a published story and records it in the corrections log."
  tags: [standards, corrections]
  capabilities: ["add a correction or clarification note"]
- name: house-style-lint
  description: "Flags wording, capitalization and number formats in a draft that break the house style guide."
- name: news-sitemap
  description: "Rebuilds the Google News sitemap from articles published in the last 48 hours."
  tags: [seo, sitemap]
  capabilities: ["regenerate the news sitemap"]
- name: comment-lock
  description: "Closes or reopens reader comments on a given story."
- name: episode-level
  description: "Normalizes the loudness of a podcast episode to -16 LUFS."
  tags: [podcast, audio]
  capabilities: ["measure loudness", "limit true peaks"]
- name: election-sim
  description: "Generates fake precinct vote counts over time for rehearsing the election night results pages."
- name: ad-slot-map
  description: "Shows which ad slots appear on each page template and the sizes they accept."
  tags: [ads, templates]
  capabilities: ["list slots per template", "show sizes per breakpoint"]
- name: stale-translations
  description: "Reports translated articles whose English original was edited after the translation was made."
