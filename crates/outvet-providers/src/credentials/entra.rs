//! Tokens from Microsoft Entra. The environment chooses one source, so no address is probed on the off chance.

use std::sync::Arc;

use azure_core::credentials::TokenCredential;
use azure_core::error::ErrorKind;
use azure_core::http::{ClientOptions, RetryOptions};
use azure_identity::{
    ClientSecretCredential, ClientSecretCredentialOptions, DeveloperToolsCredential, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential, WorkloadIdentityCredentialOptions,
};

use super::token::Bearer;
use super::{Authorizer, Token};
use crate::environment::variable;
use crate::error::Failure;
use crate::{Options, SetupError};

const SCOPE: &str = "https://cognitiveservices.azure.com/.default";
const CHOICE: &str = "AZURE_TOKEN_CREDENTIALS";
const NOTHING_FOUND: &str = "azure needs a key: set AZURE_OPENAI_API_KEY or AZURE_OPENAI_AD_TOKEN. No source of Entra \
    tokens was found either: a client secret (AZURE_CLIENT_SECRET), a workload identity (AZURE_FEDERATED_TOKEN_FILE), \
    a managed identity (IDENTITY_ENDPOINT and IDENTITY_HEADER, or AZURE_TOKEN_CREDENTIALS=ManagedIdentityCredential \
    on a virtual machine), or `az` or `azd` on the PATH";

#[derive(Clone, Copy)]
enum Source {
    ClientSecret,
    WorkloadIdentity,
    ManagedIdentity,
    DeveloperTools,
}

/// Whether the environment names a source. Tools that merely are installed do not count.
pub(crate) fn is_set_up() -> bool {
    variable(CHOICE).is_some() || Source::configured().is_some()
}

pub(crate) fn ambient(_: &Options) -> Result<Arc<dyn Authorizer>, SetupError> {
    let source = Source::choose()?;
    let sources = format!("no AZURE_OPENAI_API_KEY is set, so the token came from {}", source.description());
    Ok(Arc::new(Bearer::new(
        sources,
        move || async move { source.fetch().await.map_err(|error| source.explain(&error)) },
    )))
}

impl Source {
    fn choose() -> Result<Self, SetupError> {
        match variable(CHOICE).map(|name| name.to_lowercase()).as_deref() {
            None => Self::configured()
                .or_else(|| has_tools().then_some(Self::DeveloperTools))
                .ok_or_else(|| SetupError::Usage(NOTHING_FOUND.to_owned())),
            Some("prod") => Ok(Self::configured().unwrap_or(Self::ManagedIdentity)),
            Some("environmentcredential") => Ok(Self::ClientSecret),
            Some("workloadidentitycredential") => Ok(Self::WorkloadIdentity),
            Some("managedidentitycredential") => Ok(Self::ManagedIdentity),
            Some("dev" | "azureclicredential" | "azuredeveloperclicredential") => Ok(Self::DeveloperTools),
            Some(_) => Err(SetupError::Usage(format!(
                "{CHOICE} must be prod, dev, EnvironmentCredential, WorkloadIdentityCredential or \
                 ManagedIdentityCredential"
            ))),
        }
    }

    fn configured() -> Option<Self> {
        let signs: [(&[&str], Self); 3] = [
            (&["AZURE_CLIENT_SECRET"], Self::ClientSecret),
            (&["AZURE_FEDERATED_TOKEN_FILE"], Self::WorkloadIdentity),
            // With only one of these, the library would turn to a virtual machine's metadata address.
            (&["IDENTITY_ENDPOINT", "IDENTITY_HEADER"], Self::ManagedIdentity),
        ];
        signs
            .into_iter()
            .find_map(|(names, source)| names.iter().all(|name| variable(name).is_some()).then_some(source))
    }

    fn description(self) -> &'static str {
        match self {
            Self::ClientSecret => "the client secret (check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET)",
            Self::WorkloadIdentity => {
                "the workload identity (check AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_FEDERATED_TOKEN_FILE)"
            }
            Self::ManagedIdentity => "the managed identity (set AZURE_CLIENT_ID for a user-assigned one)",
            Self::DeveloperTools => "the developer tools (run `az login` or `azd auth login`)",
        }
    }

    /// The library's credential is made anew each time, since it would give a refused token again from its cache.
    async fn fetch(self) -> azure_core::Result<Token> {
        // A run has retries of its own.
        let client_options = ClientOptions { retry: RetryOptions::none(), ..ClientOptions::default() };
        let setting = |name| variable(name).unwrap_or_default();
        let credential: Arc<dyn TokenCredential> = match self {
            Self::ClientSecret => ClientSecretCredential::new(
                &setting("AZURE_TENANT_ID"),
                setting("AZURE_CLIENT_ID"),
                setting("AZURE_CLIENT_SECRET").into(),
                Some(ClientSecretCredentialOptions { client_options }),
            )?,
            Self::WorkloadIdentity => {
                let mut options = WorkloadIdentityCredentialOptions::default();
                options.credential_options.client_options = client_options;
                WorkloadIdentityCredential::new(Some(options))?
            }
            Self::ManagedIdentity => ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                user_assigned_id: variable("AZURE_CLIENT_ID").map(UserAssignedId::ClientId),
                client_options,
            }))?,
            Self::DeveloperTools => DeveloperToolsCredential::new(None)?,
        };
        let issued = credential.get_token(&[SCOPE], None).await?;
        Ok(Token::new(issued.token.secret(), issued.expires_on.into()))
    }

    fn explain(self, error: &azure_core::Error) -> Failure {
        let assertion = variable("AZURE_FEDERATED_TOKEN_FILE").and_then(|path| std::fs::read_to_string(path).ok());
        let secrets = [variable("AZURE_CLIENT_SECRET"), variable("IDENTITY_HEADER"), assertion];
        let secrets = secrets.iter().flatten().map(|secret| secret.trim()).filter(|secret| !secret.is_empty());
        let said = secrets.fold(error.to_string(), crate::secret::hide);
        let message = format!("no AZURE_OPENAI_API_KEY is set, and no token came from {}: {said}", self.description());
        let mut causes = std::iter::successors(Some(error), |error| error.downcast_ref::<azure_core::Error>());
        let may_pass = causes.any(|cause| match cause.kind() {
            ErrorKind::HttpResponse { status, .. } => matches!(u16::from(*status), 408 | 429 | 500..),
            kind => *kind == ErrorKind::Connection,
        });
        if may_pass { Failure::transient(message) } else { Failure::permanent(message) }
    }
}

fn has_tools() -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .any(|folder| ["az", "az.cmd", "azd", "azd.exe"].iter().any(|name| folder.join(name).is_file()))
}
