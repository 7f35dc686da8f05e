fn main() {
    println!("cargo:rerun-if-changed=native");
    let prefix = cmake::build("native");
    println!("cargo:rustc-link-search=native={}", prefix.display());
    println!("cargo:rustc-link-lib=static=field_native");
}
