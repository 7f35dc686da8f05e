//! The CUDA runtime, with native code built by the `cc` crate.

extern "C" {
    fn runtime_version() -> i32;
    fn runtime_running_arch(arch: *mut i32) -> i32;
}

/// A `cudaError_t` other than success.
#[derive(Debug, PartialEq)]
pub struct CudaError(pub i32);

pub fn check(status: i32) -> Result<(), CudaError> {
    match status {
        0 => Ok(()),
        code => Err(CudaError(code)),
    }
}

/// The toolkit that built the native code: 12080 for 12.8.
pub fn version() -> i32 {
    unsafe { runtime_version() }
}

/// The architecture of the code that the GPU picked: 90 for sm_90.
pub fn running_arch() -> Result<i32, CudaError> {
    let mut arch = 0;
    check(unsafe { runtime_running_arch(&mut arch) }).map(|()| arch)
}

#[cfg(test)]
mod tests {
    #[test]
    fn host_version_is_recent() {
        assert!(super::version() >= 12000);
    }

    #[test]
    fn gpu_runs_code_for_a_listed_arch() {
        assert!([80, 90].contains(&super::running_arch().unwrap()));
    }
}
