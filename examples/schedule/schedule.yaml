outvet: 1
name: schedule
instructions: Plan the shifts that the request asks for.

params:
  staff: {type: array, items: {type: string}, default: [Ana, Ben]}
  zone: {type: string, default: Asia/Tokyo}
  weekly_hours: {type: integer, default: 20}

schema:
  type: object
  properties:
    shifts:
      type: array
      items:
        type: object
        properties:
          id: {type: string}
          person: {type: string}
          start: {type: string, format: date-time}
          end: {type: string, format: date-time}
          backup: {type: string, description: The id of the shift whose person is called if this one needs help}
        required: [id, person, start, end]
        additionalProperties: false
  required: [shifts]
  additionalProperties: false

rules:
  - id: distinct_ids
    let:
      ids: self.shifts.map(shift, shift.id)
    field: shifts
    assert: unique(ids) == ids

  - id: known_person
    at: $.shifts[*].person
    assert: self in params.staff
    hint: The staff are {{ params.staff.join(', ') }}.

  - id: ends_after_start
    at: $.shifts[*]
    field: end
    assert: timestamp(self.end) > timestamp(self.start)

  - id: no_overlap
    at: $.shifts[*]
    let:
      start: timestamp(self.start)
      under_way: >-
        root.shifts.filter(other, other.person == self.person && other.id != self.id
          && timestamp(other.start) <= start && start < timestamp(other.end))
    field: start
    assert: size(under_way) == 0
    hint: Nobody works two shifts at once.
    message: "{{ self.person }} is still on the shift {{ under_way[0].id }}, which ends at {{ under_way[0].end }}."
    suggest: [Start this shift later., Give one of the two shifts to someone else.]

  # A shift counts in the week in which it starts, by the local calendar. Weeks start on Monday.
  - id: weekly_hours
    let:
      weeks: self.shifts.groupBy(shift, shift.person + ' in week ' + isoWeek(timestamp(shift.start), params.zone))
      worked: weeks.transformMap(week, shifts, sum(shifts.map(shift, timestamp(shift.end) - timestamp(shift.start))))
      too_long: worked.filter(week, worked[week] > duration(string(params.weekly_hours) + 'h'))
    field: shifts
    assert: size(too_long) == 0
    hint: Nobody works more than {{ params.weekly_hours }} hours from Monday to Sunday, in the time zone {{ params.zone }}.
    message: "{{ too_long[0] }} works {{ worked[too_long[0]] }}, and the limit is {{ params.weekly_hours }}h."
    suggest: [Give a shift of that week to someone else., Move a shift to another week.]

  - id: known_backup
    at: $.shifts[*]
    when: has(self.backup)
    field: backup
    assert: self.backup in root.shifts.map(shift, shift.id)

  - id: no_cycle
    field: shifts
    assert: "!self.shifts.hasCycle(shift, shift.id, shift.?backup)"
    hint: Following backups from shift to shift never leads back to the first.

examples:
  - name: Sunday night in UTC is Monday in Tokyo, and so another week
    reply: |
      {"shifts": [
        {"id": "a", "person": "Ana", "start": "2031-04-18T00:00:00Z", "end": "2031-04-18T10:00:00Z", "backup": "b"},
        {"id": "b", "person": "Ben", "start": "2031-04-18T00:00:00Z", "end": "2031-04-18T08:00:00Z"},
        {"id": "c", "person": "Ana", "start": "2031-04-19T00:00:00Z", "end": "2031-04-19T10:00:00Z"},
        {"id": "d", "person": "Ana", "start": "2031-04-20T16:00:00Z", "end": "2031-04-20T20:00:00Z"}
      ]}
    valid: true
  - name: in London the same shifts fall in one week
    params: {zone: Europe/London}
    reply: |
      {"shifts": [
        {"id": "a", "person": "Ana", "start": "2031-04-18T00:00:00Z", "end": "2031-04-18T10:00:00Z"},
        {"id": "c", "person": "Ana", "start": "2031-04-19T00:00:00Z", "end": "2031-04-19T10:00:00Z"},
        {"id": "d", "person": "Ana", "start": "2031-04-20T16:00:00Z", "end": "2031-04-20T20:00:00Z"}
      ]}
    valid: false
    errors: [weekly_hours]
  - name: a shift may start as another ends
    reply: |
      {"shifts": [
        {"id": "a", "person": "Ana", "start": "2031-04-18T09:00:00+09:00", "end": "2031-04-18T13:00:00+09:00"},
        {"id": "b", "person": "Ana", "start": "2031-04-18T04:00:00Z", "end": "2031-04-18T08:00:00Z"}
      ]}
    valid: true
  - name: shifts overlap whatever their offsets
    reply: |
      {"shifts": [
        {"id": "a", "person": "Ana", "start": "2031-04-18T09:00:00+09:00", "end": "2031-04-18T13:00:00+09:00"},
        {"id": "b", "person": "Ana", "start": "2031-04-18T03:00:00Z", "end": "2031-04-18T08:00:00Z"}
      ]}
    valid: false
    errors: [no_overlap]
  - name: two shifts may not be each other's backup
    reply: |
      {"shifts": [
        {"id": "a", "person": "Ana", "start": "2031-04-18T00:00:00Z", "end": "2031-04-18T08:00:00Z", "backup": "b"},
        {"id": "b", "person": "Ben", "start": "2031-04-18T00:00:00Z", "end": "2031-04-18T08:00:00Z", "backup": "a"}
      ]}
    valid: false
    errors: [no_cycle]
  - name: ids, people, backups and times are checked
    reply: |
      {"shifts": [
        {"id": "a", "person": "Zoe", "start": "2031-04-18T08:00:00Z", "end": "2031-04-18T00:00:00Z", "backup": "z"},
        {"id": "a", "person": "Ben", "start": "2031-04-18T00:00:00Z", "end": "2031-04-18T08:00:00Z"}
      ]}
    valid: false
    errors: [distinct_ids, known_person, ends_after_start, known_backup]
