//! Stands in front of an MCP server, and lets through only the calls that satisfy a contract.
