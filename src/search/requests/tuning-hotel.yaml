- name: room-availability
  description: Shows which rooms are free between two dates.
  tags: [rooms]
  capabilities: [check vacancy]
- name: cancel-booking
  description: Cancels a reservation and applies the cancellation fee.
- name: guest-lookup
  description: Finds a guest's profile by name, email or phone.
  tags: [guests, crm]
- name: folio-pdf
  description: Renders a guest's bill as a PDF.
  tags: [billing]
  capabilities: [print the checkout invoice]
- name: rate-set
  description: Sets the nightly price of a room type for a date range.
  tags: [pricing]
  capabilities: [change room rates]
- name: housekeeping-list
  description: Lists the rooms that need cleaning today, by floor.
- name: keycard-issue
  description: Encodes a new key card for a room and voids the old ones.
  tags: [locks]
  capabilities: [replace a lost key]
- name: occupancy-report
  description: Reports occupancy and revenue per available room for a month.
  tags: [reports]
  capabilities: [RevPAR]
- name: review-reply
  description: Drafts a reply to an online guest review.
- name: wake-up-call
  description: Schedules a wake-up call for a room.
- name: shuttle-book
  description: Books a seat on the airport shuttle.
  tags: [transport]
  capabilities: [arrange airport pickup]
- name: allergen-check
  description: Lists the allergens in a dish of the restaurant's menu.
  tags: [food]
