//! Walks a tape and a schema together. The walk that only gives a verdict allocates nothing on ordinary schemas.

use foldhash::{HashMap, HashSet};

use super::fault::{Certainty, Condition, Fault, FaultKind};
use super::{ArrayRules, Logic, NumberRules, ObjectRules, Schema, SchemaId, SchemaNode, StringRules};
use crate::json::Types;
use crate::json::decimal::{Decimal, Small};
use crate::json::scan::same;
use crate::json::tape::{Kind, NodeId, Tape};
use crate::limits::{Fuel, Limits};
use crate::repair::Repairs;

/// The cost limit was reached at this node, so there is no verdict.
pub(crate) struct Exhausted(pub NodeId);

/// A string that has to be in a vocabulary.
#[derive(Clone, Copy)]
pub(crate) struct VocabularyUse {
    pub node: NodeId,
    pub vocabulary: u32,
    /// It is one branch of a union, so matching any such mark is enough.
    pub is_alternative: bool,
}

#[derive(Default)]
pub(crate) struct Validated<'s> {
    /// A valid value has none.
    pub faults: Vec<Fault<'s>>,
    pub marks: Vec<VocabularyUse>,
}

/// How deep `$ref`, `allOf` and the like may nest while one reply is checked. It bounds the stack.
const DEEPEST_LOGIC: u32 = 640;
const MOST_FAULTS: usize = 1_000_000;

#[inline]
pub(crate) fn validate<'s>(
    schema: &'s Schema,
    root: SchemaId,
    tape: &Tape<'_>,
    repairs: Repairs,
    limits: &Limits,
) -> Result<Validated<'s>, Exhausted> {
    let mut validator = Validator::new(schema, tape, repairs, limits.depth, limits.fuel(tape.source.len()));
    let valid = validator.check::<false>(root, 0, false);
    if !valid && !validator.fuel.is_spent() {
        validator.fuel = limits.fuel(tape.source.len());
        validator.marks.clear();
        validator.check::<true>(root, 0, false);
    }
    if validator.fuel.is_spent() || (!valid && validator.faults.is_empty()) {
        return Err(Exhausted(validator.stopped_at.unwrap_or(0)));
    }
    Ok(Validated { faults: validator.faults, marks: validator.marks })
}

/// Whether one value of a reply passes one schema. The answer means nothing once `fuel` is spent.
pub(crate) fn passes(schema: &Schema, id: SchemaId, tape: &Tape<'_>, node: NodeId, fuel: &mut Fuel) -> bool {
    let mut validator = Validator::new(schema, tape, Repairs::OFF, Limits::default().depth, *fuel);
    let verdict = validator.apply::<false>(id, node, false);
    *fuel = validator.fuel;
    verdict
}

pub(super) struct Validator<'s, 't> {
    pub schema: &'s Schema,
    pub tape: &'t Tape<'t>,
    pub repairs: Repairs,
    pub max_depth: usize,
    pub fuel: Fuel,
    stopped_at: Option<NodeId>,
    pub logic_depth: u32,
    pub faults: Vec<Fault<'s>>,
    pub marks: Vec<VocabularyUse>,
    /// The children that some keyword has looked at, while an `unevaluated*` keyword is waiting to know.
    pub evaluated: Vec<NodeId>,
    /// The resources entered so far, for `$dynamicRef`.
    pub scope: Vec<u32>,
    /// Verdicts on union branches, without which a recursive union takes exponential time.
    pub verdicts: Option<HashMap<(SchemaId, NodeId), bool>>,
    /// The last list in which an item failed a walk for a verdict: its schema, its node, and how many items passed first.
    failed_list: Option<(SchemaId, NodeId, usize)>,
}

impl<'s, 't> Validator<'s, 't> {
    #[inline]
    fn new(schema: &'s Schema, tape: &'t Tape<'t>, repairs: Repairs, max_depth: usize, fuel: Fuel) -> Self {
        Self {
            schema,
            tape,
            repairs,
            max_depth,
            fuel,
            stopped_at: None,
            logic_depth: 0,
            faults: Vec::new(),
            marks: Vec::new(),
            evaluated: Vec::new(),
            scope: Vec::new(),
            verdicts: None,
            failed_list: None,
        }
    }
}

/// Folds one result into `$ok`. A walk for a verdict alone stops at the first failure.
macro_rules! require {
    ($ok:ident, $passed:expr) => {
        if !$passed {
            if !EXPLAIN {
                return false;
            }
            $ok = false;
        }
    };
}

impl<'s> Validator<'s, '_> {
    /// Records a fault if the walk explains. It returns false, so that a caller can write `passes || self.fault(…)`.
    #[inline]
    pub fn fault<const EXPLAIN: bool>(&mut self, node: NodeId, schema: SchemaId, kind: FaultKind<'s>) -> bool {
        if EXPLAIN {
            if self.faults.len() < MOST_FAULTS {
                self.faults.push(Fault {
                    node,
                    schema,
                    kind,
                    certainty: Certainty::Certain,
                    optional: false,
                    condition: None,
                });
            } else {
                self.fuel.drain();
            }
        }
        false
    }

    /// With `EXPLAIN`, every fault is recorded. With `track`, so are the children that were evaluated.
    #[inline(always)]
    pub fn check<const EXPLAIN: bool>(&mut self, id: SchemaId, node: NodeId, track: bool) -> bool {
        let rules = &self.schema[id];
        let kind = self.tape.kind(node);
        if !rules.types.admits(kind)
            || (kind == Kind::Number && !rules.types.overlaps(Types::FRACTION) && !self.is_integer(rules, node))
        {
            return self.fault::<EXPLAIN>(node, id, FaultKind::Type(rules.types));
        }
        if let Some(members) = &rules.members
            && !members.contains(self.tape, node)
        {
            return self.fault::<EXPLAIN>(node, id, FaultKind::Member(&members.values));
        }
        if rules.logic.is_some() || (!self.schema.dynamic_anchors.is_empty() && self.tape.node(node).is_container()) {
            return self.check_with_logic::<EXPLAIN>(id, node, track);
        }
        self.check_kind::<EXPLAIN>(id, rules, node, track)
    }

    #[inline(always)]
    fn check_kind<const EXPLAIN: bool>(
        &mut self,
        id: SchemaId,
        rules: &'s SchemaNode,
        node: NodeId,
        track: bool,
    ) -> bool {
        match self.tape.kind(node) {
            Kind::Null | Kind::False | Kind::True => true,
            Kind::Number => rules.number.as_ref().is_none_or(|rules| self.number::<EXPLAIN>(id, rules, node)),
            Kind::String => rules.string.as_ref().is_none_or(|rules| self.string::<EXPLAIN>(id, rules, node)),
            Kind::Array => rules.array.as_ref().is_none_or(|rules| self.array::<EXPLAIN>(id, rules, node, track)),
            Kind::Object => rules.object.as_ref().is_none_or(|rules| self.object::<EXPLAIN>(id, rules, node, track)),
        }
    }

    /// The same as `check` but not inlined, for the paths that are not hot.
    #[inline(never)]
    pub fn apply<const EXPLAIN: bool>(&mut self, id: SchemaId, node: NodeId, track: bool) -> bool {
        self.spend(1, node) && self.check::<EXPLAIN>(id, node, track)
    }

    #[inline]
    fn spend(&mut self, steps: usize, node: NodeId) -> bool {
        self.fuel.spend(steps) || {
            self.stopped_at.get_or_insert(node);
            false
        }
    }

    #[inline]
    fn is_integer(&self, rules: &SchemaNode, node: NodeId) -> bool {
        self.tape.bytes(node).iter().all(|&byte| matches!(byte, b'0'..=b'9' | b'-'))
            || (!rules.plain_integers && Decimal::parse(self.tape.text(node)).is_integer())
    }

    #[inline]
    fn number<const EXPLAIN: bool>(&mut self, id: SchemaId, rules: &'s NumberRules, node: NodeId) -> bool {
        let text = self.tape.text(node);
        let small = Small::parse(text.as_bytes());
        let mut ok = true;
        for bound in &rules.bounds {
            require!(ok, bound.allows(text, small) || self.fault::<EXPLAIN>(node, id, FaultKind::Bound(bound)));
        }
        if let Some(step) = &rules.multiple_of {
            let divides = match (small, step.small) {
                (Some(value), Some(step)) => value.is_multiple_of(step),
                _ => self.spend(100 + text.len(), node) && Decimal::parse(text).is_multiple_of(&step.number.decimal()),
            };
            require!(ok, divides || self.fault::<EXPLAIN>(node, id, FaultKind::MultipleOf));
        }
        ok
    }

    #[inline]
    fn string<const EXPLAIN: bool>(&mut self, id: SchemaId, rules: &'s StringRules, node: NodeId) -> bool {
        let mut ok = true;
        if let Some(vocabulary) = rules.vocabulary {
            self.marks.push(VocabularyUse { node, vocabulary, is_alternative: false });
        }
        // A character takes one to four bytes, which mostly settles the length without counting.
        let bytes = self.tape.len(node);
        if bytes > rules.length.max || bytes.div_ceil(4) < rules.length.min {
            let length = self.tape.text(node).chars().count();
            require!(ok, rules.length.allows(length) || self.fault::<EXPLAIN>(node, id, FaultKind::Length(length)));
        }
        if let Some(pattern) = &rules.pattern {
            let matches = pattern.matches(self.tape.text(node), &mut self.fuel) & self.spend(0, node);
            require!(ok, matches || self.fault::<EXPLAIN>(node, id, FaultKind::Pattern));
        }
        if let Some(format) = rules.format {
            let fits = self.spend(bytes / 2, node) && format.allows(self.tape.text(node));
            require!(ok, fits || self.fault::<EXPLAIN>(node, id, FaultKind::Format));
        }
        ok
    }

    /// Checks a child against a schema for "all the others", where `false` means that it is one too many.
    #[inline(always)]
    fn extra<const EXPLAIN: bool>(
        &mut self,
        parent: SchemaId,
        id: SchemaId,
        child: NodeId,
        kind: FaultKind<'s>,
    ) -> bool {
        if EXPLAIN && self.schema[id].types == Types::NONE {
            return self.fault::<EXPLAIN>(child, parent, kind);
        }
        self.check::<EXPLAIN>(id, child, false)
    }

    fn array<const EXPLAIN: bool>(&mut self, id: SchemaId, rules: &'s ArrayRules, node: NodeId, track: bool) -> bool {
        let tape = self.tape;
        let len = self.tape.len(node);
        if !self.spend(len, node) {
            return false;
        }
        let mut ok = true;
        require!(ok, rules.size.allows(len) || self.fault::<EXPLAIN>(node, id, FaultKind::ItemCount));
        let passed = if EXPLAIN { self.items_known_to_pass(id, node) } else { 0 };
        for (i, item) in tape.items(node).enumerate() {
            let Some(schema) = rules.prefix.get(i).copied().or(rules.rest) else { break };
            if i >= passed && !self.extra::<EXPLAIN>(id, schema, item, FaultKind::ExtraItem) {
                if !EXPLAIN {
                    self.failed_list = Some((id, node, i));
                    return false;
                }
                ok = false;
            }
            if track {
                self.evaluated.push(item);
            }
        }
        if let Some((schema, wanted)) = rules.contains {
            let found: Vec<NodeId> =
                tape.items(node).filter(|&item| self.apply::<false>(schema, item, false)).collect();
            require!(
                ok,
                wanted.allows(found.len()) || self.fault::<EXPLAIN>(node, id, FaultKind::Contains(found.len()))
            );
            if track {
                self.evaluated.extend(found);
            }
        }
        if rules.unique && len > 1 {
            require!(ok, self.unique::<EXPLAIN>(id, node));
        }
        ok
    }

    /// How many of a list's first items have no fault to explain. None is passed over where it may hold a name of a
    /// vocabulary, or where `$dynamicRef` makes its verdict depend on the way to it.
    fn items_known_to_pass(&self, id: SchemaId, node: NodeId) -> usize {
        let may_pass_over = !self.schema.has_vocabulary && self.schema.dynamic_anchors.is_empty();
        match self.failed_list {
            Some((schema, list, passed)) if may_pass_over && (schema, list) == (id, node) => passed,
            _ => 0,
        }
    }

    fn unique<const EXPLAIN: bool>(&mut self, id: SchemaId, node: NodeId) -> bool {
        let tape = self.tape;
        let mut ok = self.spend((tape.after(node) - node) as usize, node);
        let seed = foldhash::quality::RandomState::default();
        let mut earlier: HashMap<u64, NodeId> = HashMap::default();
        for item in tape.items(node) {
            let mut hash = tape.fingerprint(item, &seed);
            while earlier.get(&hash).is_some_and(|&other| !tape.same(item, tape, other)) {
                hash = hash.wrapping_add(1);
            }
            let first = *earlier.entry(hash).or_insert(item);
            require!(ok, first == item || self.fault::<EXPLAIN>(item, id, FaultKind::Duplicate(first)));
        }
        ok
    }

    fn object<const EXPLAIN: bool>(&mut self, id: SchemaId, rules: &'s ObjectRules, node: NodeId, track: bool) -> bool {
        let tape = self.tape;
        let len = self.tape.len(node);
        if !self.spend(len, node) {
            return false;
        }
        let mut ok = true;
        require!(ok, rules.size.allows(len) || self.fault::<EXPLAIN>(node, id, FaultKind::PropertyCount));
        let mut expected = 0;
        let mut required = 0;
        for key in tape.keys(node) {
            let name = tape.bytes(key);
            // Models nearly always keep the schema's order.
            let in_order = rules.properties.get(expected).is_some_and(|property| same(property.name.as_bytes(), name));
            let place = if in_order { Some(expected) } else { rules.place(name) };
            let mut described = place.is_some();
            if let Some(place) = place {
                let property = &rules.properties[place];
                expected = place + 1;
                required += usize::from(property.required);
                let before = self.faults.len();
                require!(ok, self.check::<EXPLAIN>(property.schema, key + 1, false));
                if EXPLAIN && !property.required {
                    for fault in &mut self.faults[before..] {
                        if fault.node == key + 1 {
                            fault.optional = true;
                        }
                    }
                }
            }
            if !described || !rules.patterns.is_empty() || rules.names.is_some() {
                require!(ok, self.key_by_patterns::<EXPLAIN>(id, rules, key, &mut described));
            }
            if track && described {
                self.evaluated.push(key + 1);
            }
        }
        if required < rules.required_count && !EXPLAIN {
            return false;
        }
        if required < rules.required_count || !rules.also_required.is_empty() || !rules.dependent_required.is_empty() {
            require!(ok, self.required_keys::<EXPLAIN>(id, rules, node));
        }
        ok
    }

    /// Checks a key and its value against `propertyNames`, `patternProperties` and `additionalProperties`.
    #[inline(never)]
    fn key_by_patterns<const EXPLAIN: bool>(
        &mut self,
        id: SchemaId,
        rules: &'s ObjectRules,
        key: NodeId,
        described: &mut bool,
    ) -> bool {
        let mut ok = true;
        if let Some(names) = rules.names {
            require!(
                ok,
                self.apply::<false>(names, key, false) || self.fault::<EXPLAIN>(key, names, FaultKind::PropertyName)
            );
        }
        for (pattern, schema) in &rules.patterns {
            if pattern.matches(self.tape.text(key), &mut self.fuel) {
                *described = true;
                require!(ok, self.apply::<EXPLAIN>(*schema, key + 1, false));
            }
        }
        if !*described && let Some(additional) = rules.additional {
            *described = true;
            require!(ok, self.extra::<EXPLAIN>(id, additional, key + 1, FaultKind::ExtraProperty));
        }
        ok
    }

    /// Checks `required` and `dependentRequired`.
    #[inline(never)]
    fn required_keys<const EXPLAIN: bool>(&mut self, id: SchemaId, rules: &'s ObjectRules, node: NodeId) -> bool {
        let present: HashSet<&str> = self.tape.members(node).map(|(name, _)| name).collect();
        let mut ok = self.spend(rules.properties.len() + rules.also_required.len(), node);
        let declared = rules.properties.iter().filter(|property| property.required).map(|property| &property.name);
        for name in declared.chain(&rules.also_required) {
            require!(ok, present.contains(name.as_str()) || self.fault::<EXPLAIN>(node, id, FaultKind::Missing(name)));
        }
        for (cause, names) in rules.dependent_required.iter().filter(|(cause, _)| present.contains(cause.as_str())) {
            for name in names {
                require!(
                    ok,
                    present.contains(name.as_str())
                        || self.fault::<EXPLAIN>(node, id, FaultKind::Dependent(name, cause))
                );
            }
        }
        ok
    }

    #[inline(never)]
    fn check_with_logic<const EXPLAIN: bool>(&mut self, id: SchemaId, node: NodeId, track: bool) -> bool {
        if self.logic_depth >= DEEPEST_LOGIC {
            self.fuel.drain();
            return self.spend(0, node);
        }
        let rules = &self.schema[id];
        let leftovers = rules.logic.as_ref().and_then(|logic| match self.tape.kind(node) {
            Kind::Object => logic.unevaluated_properties,
            Kind::Array => logic.unevaluated_items,
            _ => None,
        });
        let scope = self.scope.len();
        let evaluated = self.evaluated.len();
        if !self.schema.dynamic_anchors.is_empty() {
            self.scope.push(rules.resource);
        }
        self.logic_depth += 1;
        let tracking = track || leftovers.is_some();
        let mut ok = self.check_kind::<EXPLAIN>(id, rules, node, tracking);
        if (ok || EXPLAIN)
            && let Some(logic) = &rules.logic
        {
            ok &= self.logic::<EXPLAIN>(id, logic, node, tracking);
        }
        if (ok || EXPLAIN)
            && let Some(leftovers) = leftovers
        {
            ok &= self.unevaluated::<EXPLAIN>(id, leftovers, node, evaluated);
        }
        self.logic_depth -= 1;
        self.scope.truncate(scope);
        if !track {
            self.evaluated.truncate(evaluated);
        }
        ok
    }

    fn logic<const EXPLAIN: bool>(&mut self, id: SchemaId, logic: &'s Logic, node: NodeId, track: bool) -> bool {
        let mut ok = true;
        for &part in &logic.all {
            require!(ok, self.apply::<EXPLAIN>(part, node, track));
        }
        if let Some((anchor, fallback)) = &logic.dynamic {
            let outermost =
                self.scope.iter().find_map(|&resource| self.schema.dynamic_anchors.get(&(resource, anchor.clone())));
            require!(ok, self.apply::<EXPLAIN>(*outermost.unwrap_or(fallback), node, track));
        }
        for (branches, exclusive) in [(&logic.any, false), (&logic.one, true)] {
            require!(ok, branches.is_empty() || self.union::<EXPLAIN>(id, branches, exclusive, node, track));
        }
        if let Some(forbidden) = logic.not {
            require!(
                ok,
                !self.branch(forbidden, node, false) || self.fault::<EXPLAIN>(node, forbidden, FaultKind::Not)
            );
        }
        if let Some(condition) = logic.condition
            && let Some(consequence) = if self.branch(condition, node, track) { logic.then } else { logic.otherwise }
        {
            require!(ok, self.apply_under::<EXPLAIN>(Condition::If(condition, node), consequence, node, track));
        }
        for (name, dependent) in &logic.dependent {
            if self.tape.kind(node) == Kind::Object && self.tape.member(node, name).is_some() {
                require!(ok, self.apply_under::<EXPLAIN>(Condition::Present(name), *dependent, node, track));
            }
        }
        ok
    }

    /// Applies a schema that holds only because of `condition`.
    fn apply_under<const EXPLAIN: bool>(
        &mut self,
        condition: Condition<'s>,
        id: SchemaId,
        node: NodeId,
        track: bool,
    ) -> bool {
        let before = self.faults.len();
        let ok = self.apply::<EXPLAIN>(id, node, track);
        for fault in &mut self.faults[before..] {
            fault.certainty = fault.certainty.max(Certainty::Conditional);
            fault.condition.get_or_insert(condition);
        }
        ok
    }

    fn unevaluated<const EXPLAIN: bool>(
        &mut self,
        id: SchemaId,
        leftovers: SchemaId,
        node: NodeId,
        from: usize,
    ) -> bool {
        let done: HashSet<NodeId> = self.evaluated[from..].iter().copied().collect();
        let (children, kind): (Vec<NodeId>, _) = match self.tape.kind(node) {
            Kind::Object => (self.tape.keys(node).map(|key| key + 1).collect(), FaultKind::ExtraProperty),
            _ => (self.tape.items(node).collect(), FaultKind::ExtraItem),
        };
        let mut ok = self.spend(children.len(), node);
        for child in children.into_iter().filter(|child| !done.contains(child)) {
            require!(ok, self.extra::<EXPLAIN>(id, leftovers, child, kind.clone()));
            self.evaluated.push(child);
        }
        ok
    }
}
