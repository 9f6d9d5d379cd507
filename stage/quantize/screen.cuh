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

  // It has kFreeOffset added, and `more`, which must be even so that ties round as ever.
  GOSZ_DEVICE u32 code(T x, u32 more = 0) const {
    return u32(bit_cast<Bits<T>>(fma(x, inverse, Base::kRounder + T(more))));
  }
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

    bool ok = (fabs(nearest(ends.low).code) < kReach) & (fabs(nearest(ends.high).code) < kReach);
    if (any_lane(!is_safe(ends))) {
      // With x, the compiler would keep every sum of the common path in a register for this.
      GOSZ_UNROLL
      for (const T x : values) ok &= fabs(-x - nearest(-x).value) <= limit;
    }
    // A fill value that is a multiple of the step also bars the values that would decode to it.
    const auto is_multiple = [&](int k) { return nearest(watched[k]).value == watched[k]; };
    // In a field of whole or rounded numbers, most fill values have a low bit that no value has.
    u32 any_bits = 0;
    if (any_lane(is_near(ends, 0) | is_near(ends, 1))) {
      GOSZ_UNROLL
      for (const T x : values) any_bits |= u32(bit_cast<Bits<T>>(x));
    }
    any_bits = warp_or(any_bits);
    const auto may_occur = [&](T fill) { return !((u32(bit_cast<Bits<T>>(fill)) & ~any_bits) << 1); };
    T found = NAN;
    GOSZ_NO_UNROLL
    for (int k = 0; k < 2; k++) {
      const T own = k ? watched[1] : watched[0];
      const u32 multiples = ballot(k ? is_multiple(1) : is_multiple(0));
      const u32 near = ballot(k ? is_near(ends, 1) : is_near(ends, 0));
      GOSZ_NO_UNROLL
      for (u32 set = near & (multiples | ballot(may_occur(own))); set;) {
        const u32 holder = highest_bit(set);
        const T fill = from_lane(own, holder);
        set ^= 1 << holder;
        if (multiples >> holder & 1) {
          GOSZ_UNROLL
          for (const T x : values) ok &= fabs(x - fill) > limit;
        } else {
          // Four chains, since each comparison waits for the one before.
          bool is_there[4] = {};
          GOSZ_UNROLL
          for (int i = 0; i < kCount; i++) is_there[i % 4] |= values[i] == fill;
          found = is_there[0] | is_there[1] | is_there[2] | is_there[3] ? fill : found;
        }
      }
    }
    const u32 finders = ballot(found == found);
    if (finders) suspect = from_lane(found, highest_bit(finders));
    return !finders && !any_lane(!ok);
  }
};

}  // namespace gosz
