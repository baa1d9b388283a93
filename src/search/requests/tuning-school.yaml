- name: attendance-mark
  description: Records a student as present, late or absent for a lesson.
  tags: [attendance]
  capabilities: [take the register]
- name: grade-average
  description: Calculates a student's weighted grade average for a term.
- name: timetable
  description: Shows the weekly timetable of a class or a teacher.
  tags: [schedule]
- name: parent-sms
  description: Sends a text message to the parents of a class.
  tags: [sms]
  capabilities: [notify parents]
- name: library-renew
  description: Renews a library loan for two more weeks.
  tags: [library]
  capabilities: [extend a loan]
- name: quiz-maker
  description: Generates multiple-choice questions from a text.
  tags: [teaching]
  capabilities: [make a quiz]
- name: seating-plan
  description: Arranges students into a seating plan, keeping given pairs apart.
- name: lunch-balance
  description: Gets the balance of a student's lunch account.
  tags: [canteen]
- name: transcript-export
  description: Exports a student's transcript as a signed PDF.
  tags: [records]
- name: sub-finder
  description: Finds a free substitute teacher for a lesson.
  tags: [staffing]
  capabilities: [arrange cover]
- name: plagiarism-scan
  description: Checks an essay for passages copied from the web.
- name: locker-assign
  description: Assigns a free locker to a student.
