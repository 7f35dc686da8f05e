use field::{multiply, multiply_on_gpu};

fn agree_on(count: u32) {
    let right: Vec<u32> = (0..count).map(|i| i.wrapping_mul(2_654_435_761) >> 1).collect();
    let mut left: Vec<u32> = (0..count).rev().collect();
    let expected: Vec<u32> = left.iter().zip(&right).map(|(a, b)| multiply(*a, *b)).collect();
    multiply_on_gpu(&mut left, &right).unwrap();
    assert!(left == expected);
}

#[test]
fn host_matches_the_table() {
    assert_eq!(std::env::var("CARGO_PKG_NAME").unwrap(), "field");
    for line in std::fs::read_to_string("tests/products.txt").unwrap().lines() {
        let row: Vec<u32> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        assert_eq!(multiply(row[0], row[1]), row[2]);
    }
}

#[test]
fn gpu_agrees_with_the_cpu() {
    agree_on(1000);
}

#[test]
#[ignore = "takes 12 GB"]
fn gpu_agrees_on_a_billion() {
    agree_on(1 << 30);
}
