// Tells from the range of a warp's values, as it nearly always can, that each takes its nearest quantization code.
// The fast path has it in place of the Quantizer, to which it leaves all that does not pass.
#pragma once

#include "stage/quantize/quantize.cuh"

namespace gosz {

template <class T>
class Screen : Quantizer<T> {
  using Base = Quantizer<T>;
  using Base::inverse, Base::limit, Base::nearest, Base::step, Base::watched;

  // A strip of doubles with larger codes may have an origin.
  static constexpr T kReach = Base::kWide ? 0x1p29 - 1 : Base::kReach;

  T safe;  // No value of this magnitude or less can miss the bound.

  GOSZ_DEVICE bool is_safe(const Range<T>& ends) const { return (fabs(ends.low) <= safe) & (fabs(ends.high) <= safe); }
  GOSZ_DEVICE bool is_near(const Range<T>& ends, int k) const { return ends.widened(limit).holds(watched[k]); }

 public:
  GOSZ_DEVICE explicit Screen(const Limits* limits)
      : Base(limits), safe(lesser(Base::largest_safe(), (kReach - 1) * step)) {
    // With more fill values than the lanes watch, nothing passes.
    if (!Base::watches_all) safe = limit = -1;
  }

  // It has kFreeOffset added.
  GOSZ_DEVICE u32 code(T x) const { return u32(bit_cast<Bits<T>>(fma(x, inverse, Base::kRounder))); }
  GOSZ_DEVICE T value(u32 code) const { return T(int(code - Base::kFreeOffset)) * step; }

  // Whether a value that the whole warp holds is NaN, infinite or a fill value.
  GOSZ_DEVICE bool is_special(T x) const { return any_lane((x - x != 0) | (x == watched[0]) | (x == watched[1])); }

  // Whether the ends alone, from ends_of_warp, show that all between them pass. The whole warp must call it.
  GOSZ_DEVICE bool is_plain(const Range<T>& ends) const {
    return !any_lane(!is_safe(ends) | is_near(ends, 0) | is_near(ends, 1));
  }

  // Whether the warp's values pass. If not, `suspect` is a special value that may be the only reason, or else any
  // other value. The whole warp must call it.
  template <int kCount>
  GOSZ_DEVICE bool takes(const T (&values)[kCount], const Range<T>& ends, T& suspect) const {
    suspect = is_special(ends.high) ? ends.high : ends.low;
    if (is_special(suspect)) return false;

    bool ok = (fabs(nearest(ends.low).count) < kReach) & (fabs(nearest(ends.high).count) < kReach);
    if (any_lane(!is_safe(ends))) {
      // With x, the compiler would keep every sum of the common path in a register for this.
      GOSZ_UNROLL
      for (const T x : values) ok &= fabs(-x - nearest(-x).value) <= limit;
    }
    GOSZ_NO_UNROLL
    for (u64 set = ballot(is_near(ends, 0)) | u64(ballot(is_near(ends, 1))) << 32; set; set &= set - 1) {
      const u32 k = lowest_bit(set);
      const T fill = from_lane(k < 32 ? watched[0] : watched[1], k % 32);
      if (any_lane(nearest(fill).value == fill)) {
        // A fill value that is a multiple of the step also bars the values that would decode to it.
        GOSZ_UNROLL
        for (const T x : values) ok &= fabs(x - fill) > limit;
      } else {
        // Four chains, since each comparison waits for the one before.
        bool found[4] = {};
        GOSZ_UNROLL
        for (int i = 0; i < kCount; i++) found[i % 4] |= values[i] == fill;
        if (any_lane(found[0] | found[1] | found[2] | found[3])) suspect = fill, ok = false;
      }
    }
    return !any_lane(!ok);
  }
};

}  // namespace gosz
