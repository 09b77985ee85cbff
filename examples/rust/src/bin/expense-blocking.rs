use outvet_providers::Client;
use tokio::runtime::Runtime;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let contract = expenses::contract()?;

    // Checking a reply that you already have needs no client and no runtime.
    let report = contract.check(r#"Here it is: {"purpose": "Taxi", "dollars": "35", "needs_approval": false}"#);
    println!("{:?}", report.value);

    let runtime = Runtime::new()?;
    let client = Client::new("openai:gpt-5.4-mini")?;
    let expense = runtime.block_on(client.run(&contract, "Lunch with a customer, 48 dollars."))?.into_value()?;
    println!("{expense:?}");
    Ok(())
}
