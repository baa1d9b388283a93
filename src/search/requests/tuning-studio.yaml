- name: trim-clip
  description: Cuts a video clip to a start and an end time.
  tags: [video]
  capabilities: [shorten a video]
- name: subtitle-gen
  description: Generates subtitles from a video's speech.
  tags: [captions]
  capabilities: [transcribe to SRT]
- name: thumb-pick
  description: Picks the sharpest frame of a video as its thumbnail.
- name: post-schedule
  description: Schedules a post on Instagram or LinkedIn.
  tags: [social]
  capabilities: [queue a post]
- name: channel-stats
  description: Shows a YouTube channel's views, watch time and subscribers.
  tags: [analytics]
- name: music-search
  description: Searches a library of royalty-free music by mood and tempo.
  tags: [audio]
  capabilities: [find a background track]
- name: brand-check
  description: Checks that a design uses the brand's colours and fonts.
  tags: [design]
- name: newsletter-send
  description: Sends a newsletter to a mailing list.
  tags: [email]
- name: release-form
  description: Collects a signed release form from a person who was filmed.
  tags: [legal]
- name: gear-reserve
  description: Reserves a camera or other gear for a shoot.
  tags: [equipment]
  capabilities: [borrow equipment]
