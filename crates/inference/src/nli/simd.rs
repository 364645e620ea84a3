//! Runs code compiled for the widest vector instructions that this processor has.

use pulp::{Arch, WithSimd};

#[inline(always)]
pub fn dispatch<Work: WithSimd>(work: Work) -> Work::Output {
    let widest = Arch::new();
    // With the features that gemm gives pulp, `Arch` knows AVX-512 and NEON but passes over AVX2.
    #[cfg(target_arch = "x86_64")]
    if let (Arch::Scalar, Some(avx2)) = (widest, pulp::x86::V3::try_new()) {
        return pulp::Simd::vectorize(avx2, work);
    }
    widest.dispatch(work)
}
