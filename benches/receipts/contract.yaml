outvet: 1
instructions: |-
  Extract from the receipt the full name of the company, the date, and the final total including tax.
  Write the date as YYYY-MM-DD.

schema:
  type: object
  properties:
    company: {type: string, minLength: 1, maxLength: 80}
    date: {type: string, format: date}
    total: {type: number}
  required: [company, date, total]
  additionalProperties: false

evidence:
  - at: $.company
  - {at: $.date, dates: dmy}
  - at: $.total
    near:
      - [rounded, rounding rm, grand total, net total, nett total, final total, total after,
         total payable, total due, amount due, to be paid]
      - [inclusive gst, inclusive of gst), total incl, incl. gst, incl gst, incl. of gst,
         including, total (rm), total rm, total amount]
      - total
