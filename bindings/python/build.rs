fn main() {
    // maturin passes these itself, but plain cargo on macOS needs them too.
    pyo3_build_config::add_extension_module_link_args();
}
