- name: leave-balance
  description: Shows how many vacation days an employee has left.
  tags: [hr]
  capabilities: [remaining holiday]
- name: payslip-get
  description: Fetches an employee's payslip for a month.
  tags: [payroll]
- name: expense-submit
  description: Submits an expense with its receipt for approval.
  tags: [finance]
  capabilities: [claim a reimbursement]
- name: desk-book
  description: Books a desk in the office for a day.
- name: org-chart
  description: Shows who reports to whom.
  tags: [people]
  capabilities: [find someone's manager]
- name: offer-letter
  description: Generates an offer letter for a candidate from a template.
  tags: [hiring]
- name: password-reset
  description: Resets an employee's single sign-on password.
  tags: [it]
  capabilities: [unlock an account]
- name: laptop-order
  description: Orders a laptop for a new hire.
  tags: [equipment]
- name: invoice-remind
  description: Sends a reminder for each overdue invoice.
  tags: [billing]
  capabilities: [chase late payers]
- name: vat-check
  description: Validates a European VAT number.
- name: contract-expiry
  description: Lists supplier contracts that end within 90 days.
  tags: [legal]
  capabilities: [upcoming renewals]
- name: timesheet-total
  description: Adds up the hours logged on a project.
