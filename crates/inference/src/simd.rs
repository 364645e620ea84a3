//! Runs code compiled for this processor's vector instructions. Only what is inlined into `work` gains.

use pulp::{Arch, WithSimd};

/// Uses the widest vectors there are. `work` may be a closure.
#[inline(always)]
pub fn dispatch<Work: WithSimd>(work: Work) -> Work::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = pulp::x86::V4::try_new() {
        return pulp::Simd::vectorize(avx512, work);
    }
    dispatch_256(work)
}

/// The same, for loops that are tuned for vectors of at most 256 bits.
#[inline(always)]
pub fn dispatch_256<Work: WithSimd>(work: Work) -> Work::Output {
    // `Arch` passes over AVX2 without pulp's `x86-v3` feature.
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = pulp::x86::V3::try_new() {
        return pulp::Simd::vectorize(avx2, work);
    }
    Arch::new().dispatch(work)
}
