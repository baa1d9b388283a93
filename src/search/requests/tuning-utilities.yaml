- name: uuid-gen
  description: Generates v4 or v7 UUIDs.
  tags: [ids]
- name: passgen
  description: Makes strong random passwords or diceware passphrases.
  tags: [security, random]
  capabilities: [generate password]
- name: slugify
  description: Turns a title into a lowercase URL-safe slug.
- name: case-convert
  description: Switches identifiers between camelCase, snake_case, PascalCase and CONSTANT_CASE.
  capabilities: [change naming convention]
- name: word-count
  description: Counts words, characters and sentences and estimates reading time.
  tags: [text]
- name: lorem
  description: Spits out paragraphs of lorem ipsum placeholder text.
- name: tz-convert
  description: Converts a time from one time zone to others, DST included.
  tags: [time, dates]
  capabilities: [local time in another city]
- name: epoch
  description: Unix timestamps to readable dates and back.
- name: business-days
  description: Adds or counts working days between dates, skipping weekends and public holidays.
  tags: [dates]
  capabilities: [compute due date]
- name: cron-explain
  description: Describes a cron expression in plain English and lists its next runs.
- name: unit-convert
  description: Converts length, weight, temperature and volume between metric and imperial.
  tags: [units, math]
- name: img-resize
  description: Scales images to given dimensions, keeping the aspect ratio.
  tags: [images]
  capabilities: [make thumbnails, batch downscale]
- name: exif-strip
  description: Removes EXIF metadata such as GPS and camera info from photos.
- name: qr-make
  description: Renders text or a URL as a QR code in PNG or SVG.
  capabilities: [create scannable code]
- name: checksum
  description: Computes or verifies SHA-256, SHA-1 and MD5 hashes of files.
  tags: [hashing]
  capabilities: [verify download integrity]
- name: b64
  description: Base64 encode and decode, standard or URL-safe.
- name: jwt-peek
  description: Decodes a JWT and shows its header, claims and expiry.
  tags: [auth, debugging]
  capabilities: [inspect bearer token]
- name: color-convert
  description: Translates colors between hex, RGB and HSL.
  capabilities: [css color notation]
- name: regex-try
  description: Tests a regular expression against sample strings and highlights capture groups.
  tags: [regex, text]
- name: radix
  description: Shows an integer in binary, octal, decimal and hexadecimal.
  capabilities: [number base conversion]
- name: cidr-calc
  description: Gives the address range, netmask and host count of a CIDR block.
  tags: [network]
  capabilities: [subnet calculator]
- name: spellcheck
  description: Finds misspelled words in English prose and suggests corrections.
