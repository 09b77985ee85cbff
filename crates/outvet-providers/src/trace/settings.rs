//! What the `OTEL_*` variables ask for. The SDK itself reads those for the sampler, headers, batches and resource.

use std::io::Write;
use std::sync::{Once, OnceLock};

use reqwest::Url;

use crate::environment::variable;

const GRPC_PORT: u16 = 4317;
const DEFAULT_ENDPOINT: &str = "http://localhost:4318";

pub struct Settings {
    pub export: Export,
    pub captures_content: bool,
    /// Providers are told of the trace.
    pub propagates: bool,
}

pub enum Export {
    /// No collector is named.
    Off,
    /// No span may be made, for anyone.
    Disabled,
    /// Why outvet cannot send spans as it is asked to.
    Unsupported(&'static str),
    #[cfg_attr(not(feature = "otel"), expect(dead_code))]
    Http { url: Url, is_json: bool },
}

impl Settings {
    /// They are read once.
    pub fn get() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            let content = word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
            let captures_content = matches!(content.as_deref(), Some("true" | "span_only" | "span_and_event"));
            let propagates = word("OTEL_PROPAGATORS").is_none_or(|names| lists(&names, "tracecontext"));
            Self { export: read_export().unwrap_or_else(Export::Unsupported), captures_content, propagates }
        })
    }
}

/// Whether spans go to a collector. If they should and cannot, it says so once.
pub fn is_exporting() -> bool {
    static WARNED: Once = Once::new();
    let export = &Settings::get().export;
    if let Export::Unsupported(reason) = export {
        WARNED.call_once(|| warn(reason));
    }
    matches!(export, Export::Http { .. })
}

/// No reason quotes a variable or an error, since a collector's address and headers may hold a key.
pub fn warn(reason: &str) {
    _ = writeln!(std::io::stderr(), "outvet: traces are not sent: {reason}");
}

fn word(name: &str) -> Option<String> {
    variable(name).map(|value| value.to_lowercase())
}

fn lists(names: &str, wanted: &str) -> bool {
    names.split(',').any(|name| name.trim() == wanted)
}

fn read_export() -> Result<Export, &'static str> {
    if word("OTEL_SDK_DISABLED").as_deref() == Some("true") {
        return Ok(Export::Disabled);
    }
    let with_path = |base: &str| format!("{}/v1/traces", base.trim_end_matches('/'));
    let endpoint = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
        .or_else(|| variable("OTEL_EXPORTER_OTLP_ENDPOINT").map(|base| with_path(&base)));
    match word("OTEL_TRACES_EXPORTER").as_deref() {
        None if endpoint.is_none() => return Ok(Export::Off),
        Some("none") => return Ok(Export::Off),
        Some(exporters) if !lists(exporters, "otlp") => {
            return Err("OTEL_TRACES_EXPORTER has to be `otlp` or `none`");
        }
        _ => {}
    }
    if cfg!(not(feature = "otel")) {
        return Err("this build lacks OpenTelemetry (the feature `otel`)");
    }
    let url = Url::parse(&endpoint.unwrap_or_else(|| with_path(DEFAULT_ENDPOINT))).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
    let protocol = word("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL").or_else(|| word("OTEL_EXPORTER_OTLP_PROTOCOL"));
    // Some SDKs take gRPC when no protocol is named, and then only the port shows it.
    let has_grpc_port = url.as_ref().is_some_and(|url| url.port() == Some(GRPC_PORT));
    let is_json = match protocol.as_deref().unwrap_or(if has_grpc_port { "grpc" } else { "http/protobuf" }) {
        "http/protobuf" => false,
        "http/json" => true,
        "grpc" => {
            return Err("gRPC is not supported; set OTEL_EXPORTER_OTLP_PROTOCOL to `http/protobuf`, and the endpoint \
                        to the collector's HTTP port, which is usually 4318");
        }
        _ => return Err("OTEL_EXPORTER_OTLP_PROTOCOL has to be `http/protobuf` or `http/json`"),
    };
    let url = url.ok_or("OTEL_EXPORTER_OTLP_ENDPOINT has to be an address that starts with http:// or https://")?;
    Ok(Export::Http { url, is_json })
}
