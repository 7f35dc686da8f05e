fn main() {
    println!("cargo:rerun-if-changed=src/runtime.cu");
    cc::Build::new()
        .cuda(true)
        .file("src/runtime.cu")
        .compile("runtime_native");
}
