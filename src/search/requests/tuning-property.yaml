- name: rent-due
  description: Lists tenants whose rent is overdue.
  tags: [rent]
  capabilities: [arrears]
- name: lease-draft
  description: Drafts a lease agreement for a unit and a tenant.
  tags: [legal]
  capabilities: [prepare a tenancy contract]
- name: repair-request
  description: Opens a repair request for a unit.
  tags: [maintenance]
  capabilities: [report a fault]
- name: viewing-book
  description: Books a viewing of a vacant unit.
- name: deposit-return
  description: Returns a tenant's deposit, less any deductions.
  tags: [money]
  capabilities: [refund a deposit]
- name: meter-read
  description: Records a water or electricity meter reading.
  tags: [utilities]
- name: listing-publish
  description: Publishes a unit's listing on the rental portals.
  tags: [marketing]
  capabilities: [advertise a flat]
- name: credit-check
  description: Runs a credit check on an applicant.
  tags: [screening]
- name: yield-calc
  description: Calculates the rental yield of a property.
- name: key-log
  description: Shows who holds the keys of a unit.
