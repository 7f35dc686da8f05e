#[test]
fn a_passes() { print!("no newline"); }
#[test]
#[ignore]
fn b_ignored() { panic!() }
#[test]
fn c_fails() { println!("ok"); assert_eq!(1, 2) }
#[test]
fn d_aborts() { println!("ok"); std::process::abort() }
#[test]
#[should_panic]
fn e_panics() { panic!() }
#[test]
fn f_quits() { std::process::exit(0) }
#[test]
fn g_passes() {}
