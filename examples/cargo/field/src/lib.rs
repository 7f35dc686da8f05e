//! Arithmetic modulo 2^31 - 1, with native code built by the `cmake` crate.

use runtime::{check, CudaError};

pub const MODULUS: u64 = (1 << 31) - 1;

extern "C" {
    fn field_multiply(left: *mut u32, right: *const u32, count: usize) -> i32;
}

pub fn multiply(left: u32, right: u32) -> u32 {
    (u64::from(left) * u64::from(right) % MODULUS) as u32
}

/// Multiplies element by element, into `left`.
pub fn multiply_on_gpu(left: &mut [u32], right: &[u32]) -> Result<(), CudaError> {
    assert_eq!(left.len(), right.len());
    check(unsafe { field_multiply(left.as_mut_ptr(), right.as_ptr(), left.len()) })
}
