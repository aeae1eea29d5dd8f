/* NEON on 64-bit Arm. vector.h says what each name means. */
#include <arm_neon.h>

typedef float64x2_t real;
enum { LANES = 2, LEVELS = 1 };

BSW_INLINE real splat(double x) { return vdupq_n_f64(x); }
BSW_INLINE double first_lane(real v) { return vgetq_lane_f64(v, 0); }
BSW_INLINE real splat_first(real v) { return vdupq_laneq_f64(v, 0); }
BSW_INLINE real mul_add(real a, real b, real c) { return vfmaq_f64(c, a, b); }
BSW_INLINE real at_most(real v, real limit) { return vminq_f64(v, limit); }
BSW_INLINE real at_least(real v, real limit) { return vmaxq_f64(v, limit); }
BSW_INLINE real to_exponent(real v) {
    return vreinterpretq_f64_u64(vshlq_n_u64(vreinterpretq_u64_f64(v), 52));
}
BSW_INLINE real absolute(real v) { return vabsq_f64(v); }
BSW_INLINE real shift_down(real v, real above, int by) { return (void)by, vextq_f64(v, above, 1); }
BSW_INLINE real partners(real v, int level) { return (void)level, vextq_f64(v, splat(0), 1); }

BSW_INLINE uint64x2_t lane_bits(void) { return vcombine_u64(vcreate_u64(1), vcreate_u64(2)); }

BSW_INLINE lanes less(real a, real b) {
    return (lanes)vaddvq_u64(vandq_u64(vcltq_f64(a, b), lane_bits()));
}

BSW_INLINE real blend(lanes where, real yes, real no) {
    return vbslq_f64(vtstq_u64(vdupq_n_u64(where), lane_bits()), yes, no);
}

BSW_INLINE real load_float64(const double *from, int count) {
    return count == LANES ? vld1q_f64(from) : vld1q_lane_f64(from, splat(0), 0);
}

BSW_INLINE real load_float32(const float *from, int count) {
    return vcvt_f64_f32(count == LANES ? vld1_f32(from) : vld1_lane_f32(from, vdup_n_f32(0), 0));
}

BSW_INLINE void store_float64(double *to, real v, int count) {
    if (count == LANES) {
        vst1q_f64(to, v);
    } else {
        *to = first_lane(v);
    }
}

BSW_INLINE void store_float32(float *to, real v, int count) {
    if (count == LANES) {
        vst1_f32(to, vcvt_f32_f64(v));
    } else {
        *to = (float)first_lane(v);
    }
}

BSW_INLINE lanes eight_flags(const uint8_t *from) {
    const uint8x8_t bytes = vld1_u8(from);
    return vaddv_u8(vand_u8(vtst_u8(bytes, bytes), vcreate_u8(0x8040201008040201U)));
}

BSW_INLINE lanes sixteen_flags(const uint8_t *from) {
    return eight_flags(from) | eight_flags(from + 8) << 8;
}

#define BSW_HAS_FLOATS

typedef float32x4_t narrow_real;

BSW_INLINE narrow_real load_floats_unless(const uint8_t *flags, const float *from) {
    uint32_t four;
    memcpy(&four, flags, sizeof four);
    const uint32x4_t wide = vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(four))));
    return vreinterpretq_f32_u32(
        vandq_u32(vceqzq_u32(wide), vreinterpretq_u32_f32(vld1q_f32(from))));
}

BSW_INLINE narrow_real mul_add_floats(float a, narrow_real b, narrow_real c) {
    return vfmaq_n_f32(c, b, a);
}
