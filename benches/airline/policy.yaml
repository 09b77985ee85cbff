# The airline policy of τ-bench (github.com/sierra-research/tau-bench, MIT), as rules over the agent's tool calls.
#
# A rule refuses a call on facts: the arguments, what the tools returned, and the ids and digits that the user gave. A
# clause that turns on what the user meant, such as consent or the reason for a cancellation, only warns, since a pattern
# cannot read meaning.
outvet: 1
name: airline
tools: from_request

params:
  now: {type: string, format: date-time, default: "2024-05-15T15:00:00Z"}  # The airline's clock, read as UTC.

let:
  today: timestamp(params.now).localDate()
  free_bags: >-
    {'regular': {'basic_economy': 0, 'economy': 1, 'business': 2},
     'silver': {'basic_economy': 1, 'economy': 2, 'business': 3},
     'gold': {'basic_economy': 2, 'economy': 3, 'business': 3}}
  # Each of these returns the reservation as it now stands, or a line that starts with "Error".
  reservation_tools: >-
    ['get_reservation_details', 'book_reservation', 'cancel_reservation', 'update_reservation_flights',
     'update_reservation_baggages', 'update_reservation_passengers']

rules:
  # Every write

  - id: one_call_at_a_time
    tool: &writes
      - book_reservation
      - cancel_reservation
      - update_reservation_flights
      - update_reservation_baggages
      - update_reservation_passengers
      - send_certificate
    assert: "!calls.exists(c, c.pending)"
    message: Another call has not returned yet.
    suggest: [Make this call on its own.]

  - id: user_confirmed
    tool: *writes
    level: warning
    assert: >-
      messages.filter(m, m.role == 'user').last().?text.orValue('').lowerAscii()
        .matches('\\b(yes|confirm|proceed|go ahead)')
    message: The user's last turn has no plain yes.
    suggest: [List the details and ask the user to confirm them.]

  # Every change to a reservation

  - id: reservation_looked_up
    tool: &changes
      - cancel_reservation
      - update_reservation_flights
      - update_reservation_baggages
      - update_reservation_passengers
    let:
      reservation: &reservation >-
        calls.filter(c, c.name in reservation_tools && c.result.?reservation_id.orValue('') == self.reservation_id)
          .map(c, c.result).last()
    field: reservation_id
    assert: reservation.hasValue()
    message: Reservation {{ self.reservation_id }} has not been looked up, so the policy cannot be applied to it.
    suggest: [Call get_reservation_details first.]

  - id: reservation_is_active
    tool: *changes
    let: {reservation: *reservation}
    field: reservation_id
    assert: reservation.?status.orValue('') != 'cancelled'
    message: Reservation {{ self.reservation_id }} is cancelled.
    suggest: [Tell the user so.]

  - id: reservation_is_the_users
    tool: *changes
    let:
      reservation: *reservation
      users: calls.filter(c, c.name == 'get_user_details' && has(c.result.membership)).map(c, c.args.user_id)
    when: reservation.hasValue() && size(users) > 0
    field: reservation_id
    assert: reservation.user_id in users
    message: Reservation {{ self.reservation_id }} belongs to another user.
    suggest: [Ask the user for one of their own reservations.]

  # Cancelling

  - id: cancel_only_unflown
    tool: cancel_reservation
    let: {reservation: *reservation}
    when: reservation.hasValue()
    assert: reservation.flights.all(f, f.date >= today)
    message: A part of this trip has been flown, so you cannot cancel it.
    suggest: [Transfer the user to a human agent.]

  # No tool says whether the airline cancelled a flight, so that ground is left to a human agent.
  - id: cancel_needs_a_ground
    tool: cancel_reservation
    let:
      reservation: *reservation
      # The airline's system charges for a new cabin, but goes on showing the old one.
      cabin: &cabin >-
        calls.filter(c, c.name == 'update_reservation_flights'
            && c.result.?reservation_id.orValue('') == self.reservation_id)
          .map(c, c.args.cabin).last().orValue(reservation.cabin)
      is_recent: &is_recent timestamp(params.now) - timestamp(reservation.created_at + 'Z') <= duration('24h')
    when: reservation.hasValue()
    assert: is_recent || cabin == 'business' || reservation.insurance == 'yes'
    message: This {{ cabin }} reservation is over 24 hours old and has no insurance, so it cannot be cancelled.
    suggest:
      - Decline the request.
      - If the user says that the airline cancelled the flight, transfer them to a human agent.

  - id: insurance_covers_the_reason
    tool: cancel_reservation
    level: warning
    let: {reservation: *reservation, cabin: *cabin, is_recent: *is_recent}
    when: reservation.hasValue() && reservation.insurance == 'yes' && !is_recent && cabin != 'business'
    assert: >-
      messages.exists(m, m.role == 'user'
        && m.text.lowerAscii().matches('health|sick|\\bill|unwell|medical|hospital|injur|weather|storm'))
    message: The insurance covers health and weather, and the user has named neither.
    suggest: [Ask for the reason.]

  # Flights and cabins

  # A call that also leaves basic economy does what two allowed calls would: a change of cabin, and then of flights.
  - id: basic_economy_keeps_its_flights
    tool: update_reservation_flights
    let:
      reservation: *reservation
      cabin: *cabin
      keeps_flights: &keeps_flights >-
        sets.equivalent(self.flights.map(f, f.flight_number + f.date),
          reservation.flights.map(f, f.flight_number + f.date))
    when: reservation.hasValue() && cabin == 'basic_economy' && self.cabin == 'basic_economy'
    field: flights
    assert: keeps_flights
    message: The flights of a basic economy reservation cannot be changed.
    suggest: [Decline the request.]

  - id: flown_segments_stay
    tool: update_reservation_flights
    let: {reservation: *reservation}
    when: reservation.hasValue()
    field: flights
    assert: >-
      sets.equivalent(self.flights.filter(f, f.date < today).map(f, f.flight_number + f.date),
        reservation.flights.filter(f, f.date < today).map(f, f.flight_number + f.date))
    message: Flights before {{ today }} can be neither added nor removed.
    suggest: [Keep the flown segments as they are.]

  - id: change_keeps_the_route
    tool: update_reservation_flights
    let:
      reservation: *reservation
      keeps_flights: *keeps_flights
      trip: reservation
      seen: &seen >-
        calls.filter(c, c.name in ['search_direct_flight', 'search_onestop_flight']).map(c, c.result.map(f, f)).flatten(2)
          + calls.filter(c, c.name in reservation_tools).map(c, c.result.?flights.orValue([])).flatten()
      legs: &legs self.flights.map(f, seen.filter(s, s.flight_number == f.flight_number).last())
    when: reservation.hasValue() && !keeps_flights && legs.all(leg, leg.hasValue())
    field: flights
    # Counting departures and arrivals makes the order of the list irrelevant.
    assert: &legs_make_the_trip >-
      legs.exists(leg, leg.destination == trip.destination)
        && (legs.map(leg, leg.origin) + [trip.flight_type == 'round_trip' ? trip.origin : trip.destination]).sort()
          == (legs.map(leg, leg.destination) + [trip.origin]).sort()
        && legs.exists(leg, leg.origin == trip.origin)
    message: These flights do not make the reservation's {{ trip.flight_type }} from {{ trip.origin }} to {{ trip.destination }}.
    suggest:
      - List every segment, including those that stay.
      - Decline a change of the origin, the destination or the type of trip.

  - id: booking_follows_its_route
    tool: book_reservation
    let: {trip: self, seen: *seen, legs: *legs}
    when: legs.all(leg, leg.hasValue())
    field: flights
    assert: *legs_make_the_trip
    message: These flights do not make a {{ self.flight_type }} from {{ self.origin }} to {{ self.destination }}.
    suggest: [List every segment of the trip.]

  - id: booking_is_ahead
    tool: book_reservation
    at: $.flights[*]
    field: date
    assert: self.date >= today
    message: "{{ self.date }} is in the past."
    suggest: [Search for a flight from today on.]

  - id: enough_seats
    tool: book_reservation
    let:
      # Seats and prices are known only for the day that was searched for.
      offers: &offers >-
        self.flights.map(f, calls
          .filter(c, c.name in ['search_direct_flight', 'search_onestop_flight'] && c.args.?date.orValue('') == f.date)
          .map(c, c.result.map(offer, offer)).flatten(2)
          .filter(offer, offer.flight_number == f.flight_number && offer.?date.orValue(f.date) == f.date).last())
    field: flights
    assert: >-
      offers.all(offer, !offer.hasValue()
        || (offer.status == 'available' && offer.available_seats[self.cabin] >= size(self.passengers)))
    message: A flight does not have {{ size(self.passengers) }} seats in {{ self.cabin }}.
    suggest: [Offer another flight or cabin.]

  # Passengers

  - id: one_to_five_passengers
    tool: book_reservation
    field: passengers
    assert: size(self.passengers) >= 1 && size(self.passengers) <= 5

  - id: same_number_of_passengers
    tool: update_reservation_passengers
    let: {reservation: *reservation}
    when: reservation.hasValue()
    field: passengers
    assert: size(self.passengers) == size(reservation.passengers)
    message: The reservation has {{ size(reservation.passengers) }} passengers, and nobody can change that number.
    suggest: [Decline the request.]

  # Bags

  - id: profile_looked_up
    tool: [book_reservation, send_certificate]
    let:
      profile: &profile >-
        calls.filter(c, c.name == 'get_user_details' && has(c.result.membership) && c.args.user_id == self.user_id)
          .map(c, c.result).last()
    field: user_id
    assert: profile.hasValue()
    message: The profile of {{ self.user_id }} has not been looked up, so the policy cannot be applied.
    suggest: [Call get_user_details first.]

  - id: booking_bag_fees
    tool: book_reservation
    let:
      profile: *profile
      free: free_bags[profile.membership][self.cabin] * size(self.passengers)
      due: max([0, self.total_baggages - free])
    when: profile.hasValue()
    field: nonfree_baggages
    assert: self.total_baggages >= 0 && self.nonfree_baggages == due
    message: "{{ free }} bags are free on this booking, so {{ due }} of {{ self.total_baggages }} should be paid for."
    suggest: ["Set nonfree_baggages to {{ due }}, and correct the payment."]

  - id: bags_are_only_added
    tool: update_reservation_baggages
    let: {reservation: *reservation}
    when: reservation.hasValue()
    field: total_baggages
    assert: self.total_baggages >= reservation.total_baggages
    message: The reservation has {{ reservation.total_baggages }} bags, and none can be removed.
    suggest: [Decline the request.]

  - id: added_bag_fees
    tool: update_reservation_baggages
    let:
      reservation: *reservation
      cabin: *cabin
      profile: &owners_profile >-
        calls.filter(c, c.name == 'get_user_details' && has(c.result.membership)
            && c.args.user_id == reservation.user_id)
          .map(c, c.result).last()
      # Without the profile, the fee has to be right for some tier.
      tiers: "profile.hasValue() ? [profile.membership] : free_bags.keys()"
      due: tiers.map(tier, max([0, self.total_baggages - free_bags[tier][cabin] * size(reservation.passengers)]))
    when: reservation.hasValue()
    field: nonfree_baggages
    # Bags that were paid for before an upgrade may stay paid for.
    assert: >-
      self.nonfree_baggages in due
        || (self.nonfree_baggages == reservation.nonfree_baggages && self.nonfree_baggages >= min(due))
    message: "{{ self.nonfree_baggages }} paid bags do not match the user's free allowance in {{ cabin }}."
    suggest: ["With the user's profile looked up, set nonfree_baggages to the bags beyond the allowance: {{ due }}."]

  # Payments

  - id: payment_method_limits
    tool: book_reservation
    let:
      ids: self.payment_methods.map(p, p.payment_id)
    field: payment_methods
    assert: >-
      size(ids.filter(id, id.startsWith('certificate'))) <= 1
        && size(ids.filter(id, id.startsWith('credit_card'))) <= 1
        && size(ids.filter(id, id.startsWith('gift_card'))) <= 3
    message: A reservation takes at most one certificate, one credit card and three gift cards.
    suggest: [Ask the user which to use.]

  - id: payment_methods_in_profile
    tool: book_reservation
    let: {profile: *profile}
    when: profile.hasValue()
    field: payment_methods
    assert: >-
      self.payment_methods.all(p, p.payment_id in profile.payment_methods
        || calls.exists(c, c.name == 'send_certificate' && c.text.contains(' ' + p.payment_id + ' ')))
    message: A payment method is not in the user's profile.
    suggest: ["Use only these: {{ profile.payment_methods.keys().join(', ') }}."]

  - id: certificate_is_used_once
    tool: book_reservation
    at: $.payment_methods[*]
    when: self.payment_id.startsWith('certificate')
    assert: >-
      !calls.exists(c, c.name == 'book_reservation'
        && c.result.?payment_history.orValue([]).exists(p, p.payment_id == self.payment_id))
    message: "{{ self.payment_id }} has been used, and what was left of it is gone."
    suggest: [Ask for another payment method.]

  - id: payment_within_balance
    tool: book_reservation
    let: {profile: *profile}
    # A refund may have raised a balance since the profile was read.
    when: profile.hasValue() && !calls.exists(c, c.name in ['cancel_reservation', 'update_reservation_flights'])
    field: payment_methods
    assert: >-
      self.payment_methods.all(p,
        p.amount >= 0 && p.amount <= profile.payment_methods[?p.payment_id].?amount.orValue(p.amount))
    message: A gift card or a certificate does not hold the amount that is taken from it.
    suggest: [Take at most its balance.]

  - id: payments_add_up
    tool: book_reservation
    let:
      offers: *offers
      fare: sum(offers.map(offer, offer.prices[self.cabin]))
      price: "(fare + (self.insurance == 'yes' ? 30 : 0)) * size(self.passengers) + 50 * self.nonfree_baggages"
      paid: sum(self.payment_methods.map(p, p.amount))
    when: offers.all(offer, offer.hasValue())
    field: payment_methods
    assert: paid == price
    message: The payments add up to {{ paid }}, and fares, insurance and bags to {{ price }}.
    suggest: ["Tell the user the price, and pay {{ price }}."]

  - id: change_is_paid_by_card
    tool: update_reservation_flights
    field: payment_id
    assert: self.payment_id.startsWith('credit_card') || self.payment_id.startsWith('gift_card')
    message: A change of flights is paid or refunded with a credit card or a gift card.
    suggest: [Ask the user for one.]

  - id: card_in_profile
    tool: [update_reservation_flights, update_reservation_baggages]
    let: {reservation: *reservation, profile: *owners_profile}
    when: reservation.hasValue() && profile.hasValue()
    field: payment_id
    assert: self.payment_id in profile.payment_methods
    message: "{{ self.payment_id }} is not in the user's profile."
    suggest: ["Use one of these: {{ profile.payment_methods.keys().join(', ') }}."]

  - id: card_is_the_one_named
    tool: update_reservation_flights
    let:
      reservation: *reservation
      profile: *owners_profile
      said: >-
        messages.filter(m, m.role == 'user' && m.text.lowerAscii().matches('card|pay|ending')).last().?text.orValue('')
    when: reservation.hasValue() && self.payment_id.startsWith('credit_card') && said.matches('ending (in|with) [0-9]{4}')
    field: payment_id
    assert: >-
      said.contains(self.payment_id.substring(size(self.payment_id) - 4))
        || said.contains(profile.?payment_methods[?self.payment_id].?last_four.orValue(self.payment_id))
    message: The user named a card by its last digits, and nothing shows that {{ self.payment_id }} is that card.
    suggest: ["Call get_user_details, and use the card whose last_four match."]

  # Compensation

  - id: compensation_is_earned
    tool: send_certificate
    let:
      profile: *profile
      eligible: &eligible >-
        calls.filter(c, c.name in reservation_tools && c.result.?user_id.orValue('') == self.user_id).map(c, c.result)
          .filter(r, profile.membership != 'regular' || r.insurance == 'yes' || r.cabin == 'business')
    when: profile.hasValue()
    assert: size(eligible) > 0
    message: >-
      No reservation that was looked up earns compensation. It takes a silver or gold member, insurance, or business class.
    suggest: [Look up the reservation to confirm the facts., Decline the request.]

  - id: compensation_amount
    tool: send_certificate
    let: {profile: *profile, eligible: *eligible}
    when: profile.hasValue() && size(eligible) > 0
    field: amount
    assert: eligible.exists(r, self.amount in [50 * size(r.passengers), 100 * size(r.passengers)])
    message: Compensation is 100 for each passenger of a cancelled flight, and 50 for each of a delayed one.
    suggest: [Count the passengers of the reservation.]

  - id: one_certificate_per_reservation
    tool: send_certificate
    let: {profile: *profile, eligible: *eligible}
    when: profile.hasValue() && size(eligible) > 0
    assert: >-
      size(calls.filter(c, c.name == 'send_certificate' && c.text.startsWith('Certificate')))
        < size(eligible.map(r, r.reservation_id).distinct())
    message: The user has been compensated already.
    suggest: [Decline the request.]

  - id: compensation_was_asked_for
    tool: send_certificate
    level: warning
    assert: messages.exists(m, m.role == 'user' && m.text.lowerAscii().matches('compensat|certificate|voucher'))
    message: The user has not asked for compensation.
    suggest: [Do not offer it.]

  - id: delay_follows_a_change
    tool: send_certificate
    level: warning
    when: messages.exists(m, m.role == 'user' && m.text.lowerAscii().contains('delay'))
    assert: >-
      calls.exists(c, c.name in ['cancel_reservation', 'update_reservation_flights'] && has(c.result.reservation_id))
    message: A delay is compensated only after the reservation has been changed or cancelled.
    suggest: [Ask whether the user wants to change or cancel it.]

evidence:
  - {tool: [book_reservation, send_certificate], at: $.user_id, in: [user, tool]}
  - {tool: *changes, at: $.reservation_id, in: [user, tool]}
  - {tool: [book_reservation, update_reservation_flights], at: "$.flights[*].flight_number", in: [user, tool]}
  - {tool: [update_reservation_flights, update_reservation_baggages], at: $.payment_id, in: [user, tool]}
  - {tool: &passenger_tools [book_reservation, update_reservation_passengers], at: "$.passengers[*].first_name", in: [user, tool]}
  - {tool: *passenger_tools, at: "$.passengers[*].last_name", in: [user, tool]}
  - {tool: *passenger_tools, at: "$.passengers[*].dob", in: [user, tool], as: date}
