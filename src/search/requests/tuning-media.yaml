- name: feed-validate
  description: Validates the site's RSS and podcast feeds against Apple's and Spotify's requirements.
  tags: [rss, podcasts]
  capabilities: [check a feed for errors]
- name: paywall-sim
  description: Shows which paywall rule applies to a given reader and article.
  tags: [paywall, subscriptions]
  capabilities: [explain why a reader was blocked]
- name: image-crops
  description: Produces the standard crops of a photo for the home page, social cards and the app.
  tags: [images, photos]
  capabilities: [crop around a focal point]
- name: redirect-map
  description: Builds redirect rules from old article URLs to new ones after a section is renamed.
  tags: [seo, urls]
  capabilities: [keep old links working]
- name: comment-triage
  description: Sorts reader comments in the moderation queue by likely toxicity.
  tags: [comments, moderation]
  capabilities: [flag abusive comments]
- name: headline-test
  description: Starts an A/B test between headlines and picks the winner by click rate.
  tags: [headlines, experiments]
  capabilities: [test two headlines]
- name: embargo-check
  description: Lists scheduled articles whose publish time is earlier than their embargo.
  tags: [publishing, cms]
  capabilities: [catch embargo breaches]
- name: ad-slots
  description: Measures how much each ad slot shifts the layout and delays page load.
  tags: [ads, performance]
  capabilities: [find slow ads]
- name: wire-ingest
  description: Imports stories from the news agency's wire into the CMS as drafts.
  tags: [wire, cms, import]
  capabilities: [pull agency stories]
- name: style-lint
  description: Checks an article against the house style guide and suggests fixes.
  tags: [editing, style]
  capabilities: [enforce house style]
