// Numbers the members of a warp's sets, so that its lanes can share them evenly.
#pragma once

#include "stage/scan/scan.cuh"

namespace gosz {
namespace spline {

// Each lane has a set of up to 32 bits. The whole warp must make each call.
class Members {
  const u32 set, end;  // end counts the members of this lane and of those below it

 public:
  const u32 count;

  struct Member {
    u32 owner, bit;
  };

  GOSZ_DEVICE explicit Members(u32 set) : set(set), end(scan::warp_inclusive(__popc(set))), count(from_lane(end, 31)) {}

  // Two binary searches: of the lanes, and of the owner's bits. For a number past the last it returns any lane and bit.
  GOSZ_DEVICE Member find(u32 number) const {
    u32 owner = 0, bit = 0;
    GOSZ_UNROLL
    for (u32 step = 16; step; step /= 2) owner += from_lane(end, owner + step - 1) <= number ? step : 0;
    const u32 bits = from_lane(set, owner), from_end = from_lane(end, owner) - number;
    GOSZ_UNROLL
    for (u32 step = 16; step; step /= 2) bit += u32(__popc(bits >> (bit + step))) >= from_end ? step : 0;
    return {owner, bit};
  }
};

}  // namespace spline
}  // namespace gosz
