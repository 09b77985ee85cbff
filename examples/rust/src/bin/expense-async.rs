use outvet_providers::Client;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let contract = expenses::contract()?;
    let client = Client::new("openai:gpt-5.4-mini")?;

    let result = client.run(&contract, "I paid 640 dollars for the flight to Oslo.").await?;
    for attempt in &result.attempts {
        for error in &attempt.report.errors {
            println!("Refused {}: {}", error.path, error.message);
        }
    }
    println!("{:?}", result.into_value()?);
    Ok(())
}
