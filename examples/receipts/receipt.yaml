# The receipts in `documents` are invented.
outvet: 1
name: receipt
instructions: Read the receipt.

schema:
  type: object
  properties:
    company: {type: string, description: The name of the shop}
    # Null gives the model a way out where a receipt has no date.
    date: {type: [string, "null"], format: date}
    total: {type: number, exclusiveMinimum: 0, description: The amount to pay}
  required: [company, date, total]
  additionalProperties: false

evidence:
  - at: $.company
  - {at: $.date, dates: dmy}
  - {at: $.total, near: [total, amount due, 合計]}

examples:
  - name: values may be spelt otherwise than on the receipt
    sources: &cafe |
      HARBOUR LIGHT CAFE
      05/03/2026 08:42
      TOTAL   12.60
      Cash    20.00
    reply: {company: Harbour Light Cafe, date: "2026-03-05", total: 12.6}
    valid: true
  - name: a misread digit
    sources: *cafe
    reply: {company: Harbour Light Cafe, date: "2026-03-05", total: 12.8}
    valid: false
    errors: [no_evidence]
  - name: the cash is on the receipt, and is not the total
    sources: *cafe
    reply: {company: Harbour Light Cafe, date: "2026-03-05", total: 20}
    valid: false
    errors: [no_evidence]
  - name: the day comes first
    sources: *cafe
    reply: {company: Harbour Light Cafe, date: "2026-05-03", total: 12.6}
    valid: false
    errors: [no_evidence]
  - name: null needs no evidence
    sources: "NORTHGATE PARKING\nTOTAL 9.00"
    reply: {company: Northgate Parking, date: null, total: 9}
    valid: true
