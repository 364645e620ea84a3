//! Runs code compiled for this processor's vector instructions. Only what is inlined into `work` gains.

use pulp::{Arch, WithSimd};

/// Adding 1.5 × 2²³ rounds to an integer and leaves it in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// Uses the widest vectors there are. The bound makes a closure `FnOnce`, since the shim of any other is not inlined.
#[inline(always)]
pub fn dispatch<R>(work: impl FnOnce() -> R) -> R {
    dispatch_with(work)
}

/// The same for work that names the vector type.
#[inline(always)]
pub fn dispatch_with<Work: WithSimd>(work: Work) -> Work::Output {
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
