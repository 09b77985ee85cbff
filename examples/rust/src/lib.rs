use outvet::{Contract, Violation};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Expense {
    /// What was paid for, in a few words.
    pub purpose: String,
    #[schemars(range(min = 1))]
    pub dollars: u32,
    pub needs_approval: bool,
}

pub fn contract() -> Result<Contract<Expense>, outvet::Error> {
    Contract::for_type::<Expense>()?
        .with_instructions("Turn the message into an expense. One above 500 dollars needs approval.")
        .with_rule("large_needs_approval", "$", large_needs_approval)
}

fn large_needs_approval(expense: &Expense) -> Result<(), Violation> {
    if expense.dollars > 500 && !expense.needs_approval {
        let violation = Violation::new("An expense above 500 dollars needs approval.");
        return Err(violation.field("needs_approval").suggest("Set it to true."));
    }
    Ok(())
}
