fn main() {
    // `include_dir!` cannot tell cargo that a file was added.
    println!("cargo::rerun-if-changed=templates");
    println!("cargo::rerun-if-changed=catalog");
    println!("cargo::rerun-if-changed=docs");
    println!("cargo::rerun-if-changed=src/page/web");
}
