// A lane's strand of a tile, and the contexts of its steps. The twin of tile.go, symbols.go and maskcoder.go.
#pragma once

#include "gpu/differences.cuh"
#include "internal/stage/multilevel/grid.cuh"

namespace gosz {
namespace multilevel {

constexpr u32 kQuadContexts = 36, kTokenContexts = 16, kMaskContexts = 18, kMaskSymbols = 16;
constexpr u32 kFirstTokenEntry = kQuadContexts * kQuadSymbols;
constexpr u32 kFirstMaskEntry = kFirstTokenEntry + kTokenContexts * kTokenSymbols;
constexpr u32 kIdleEntry = kFirstMaskEntry + kMaskContexts * kMaskSymbols;
constexpr u32 kLeastBig = 2, kExactToken = kTokenSymbols - 1;

// The codes of a column.
using Codes = Words<2>;

GOSZ_DEVICE Codes load_column(const Codes* p) {
  return bit_cast<Codes>(load_constant(reinterpret_cast<const u64*>(p)));
}

// Where a pass's contexts look, besides the row before: nowhere, at the level above, at two rows, or at four.
enum Reach { kNowhere, kAbove, kTwoRows, kFourRows };

// Calls f with the reach of a class, as a type.
template <Reach kValue>
struct ReachOf {
  static constexpr Reach value = kValue;
};

template <class F>
GOSZ_DEVICE void with_reach(u32 kind, F f) {
  if (kind == 0) f(ReachOf<kAbove>{});
  else if (kind == 3) f(ReachOf<kFourRows>{});
  else if (kind == kTopClass) f(ReachOf<kNowhere>{});
  else f(ReachOf<kTwoRows>{});
}

// The top bit of each byte says whether its size is at least n.
GOSZ_DEVICE u32 at_least(u32 codes, u32 n) {
  return (absolute_differences(codes, kZeroCodes) + kEachByte * (kZeroCode - n)) & kZeroCodes;
}

GOSZ_DEVICE u32 odd_bytes(const Codes& column) { return permute(column.w[0], column.w[1], 0x7531); }

// Returns those of a column's eight bits.
GOSZ_DEVICE u32 odd_bits(u32 x) {
  x = x >> 1 & 0x55;
  x = (x | x >> 1) & 0x33;
  return (x | x >> 2) & 0xf;
}

// Moves four bits to the even places of a column.
GOSZ_DEVICE u32 spread_bits(u32 x) {
  x = (x | x << 2) & 0x33;
  return (x | x << 1) & 0x55;
}

// The sums of the sizes beside the two halves of a quad.
struct Sums {
  u32 left = 0, right = 0;

  GOSZ_DEVICE void add_codes(u32 a, u32 b) {
    left = add_absolute_differences(permute(a, b, 0x5410), kZeroCodes, left);
    right = add_absolute_differences(permute(a, b, 0x7632), kZeroCodes, right);
  }
  GOSZ_DEVICE void add_sizes(u32 sizes) {
    left = add_byte_products(sizes, 0x00000101u, left), right = add_byte_products(sizes, 0x01010000u, right);
  }
  GOSZ_DEVICE u32 context() const {
    return 6 * lesser(int(highest_bit(left)), 4) + lesser(int(highest_bit(right)), 4) + 7;
  }
};

// A mask's bits of a row are coded against a guess from two neighbours. Both have those of the quads, side by side.
struct Guess {
  u32 bits, doubt;
  u32 evens;  // of class 0

  GOSZ_DEVICE u32 context(u32 quad) const {
    const u32 own = bits >> 4 * quad & 15, own_doubt = doubt >> 4 * quad & 15;
    return own_doubt || !own ? own_doubt : own == 15 ? 16 : 17;
  }
};

// A lane goes on through the rows that its strand lacks, and is idle in them. It then loads codes that mean nothing,
// from at most a plane past the level's end, where the scratch memory goes on.
struct Strand {
  const Pyramid p;
  const Pass& pass;
  const u32 tile, kind = pass.kind;
  u32 at, up_at, x;       // of its first column; the last counts from the start of the level's row
  int rows, tile_rows;    // the latter are those of the tile's longest strand
  int last_row, up_rows;  // the row that is odd and ends the level, and the rows that have places above
  int after_plane;
  const u32 stride = pass.stride, beside = pass.beside, plane_len = pass.ny * beside;

  GOSZ_DEVICE Strand(const Pyramid& p, const Pass& pass, u32 tile) : p(p), pass(pass), tile(tile) {
    const u32 number = 32 * tile + lane(), strand = lesser(number, pass.strands - 1);
    const u32 first = strand / pass.columns * pass.height, column = strand % pass.columns;
    const u32 plane = column / pass.level_columns, layer = plane / pass.planes;
    const u32 z = (plane % pass.planes << (kind != kTopClass)) + (kind >> 1 & 1);
    x = column % pass.level_columns;
    at = ((layer * pass.nz + z) * pass.ny + kind % 2) * beside + first * stride + x;
    up_at = (layer * pass.up_planes + z / 2) * pass.up_plane_len + first * pass.up_stride + x;
    up_rows = rows = number < pass.strands ? lesser(pass.height, pass.rows - first) : 0, tile_rows = from_lane(rows, 0);
    last_row = kind % 2 && pass.ny % 2 == 0 ? int(pass.rows - 1 - first) : -1;
    after_plane = z + 1 < pass.nz ? plane_len : -plane_len;
    if (pass.is_line) {
      x += first * stride;
      up_rows = lesser(rows, int((greater(pass.up_halves, x) - x + stride - 1) / stride));
    }
  }

  GOSZ_DEVICE bool is_class_0() const { return kind == 0; }
  GOSZ_DEVICE u32 quads() const { return kind ? 2 : 1; }
  GOSZ_DEVICE u32 column_at(int row) const { return at + row * stride; }
  GOSZ_DEVICE int after_row(int row) const { return row == last_row ? -beside : beside; }

  // Returns where a place lies in the wide plane, given its column's row times 32 plus its lane.
  GOSZ_DEVICE u32* wide(u32 slot, u32 place) const {
    const u32 own = is_class_0() ? slot * kColumnLen / 2 + place / 2 : slot * kColumnLen + place;
    return p.at<u32>(pass.wide + u64(tile) * pass.tile_bytes + own * p.grid().value_size);
  }

  // Returns a row's word of masks. Only this lane writes it.
  GOSZ_DEVICE u32& masks(int row) const { return p.at<u32>(pass.masks)[column_at(row)]; }

  // Returns two bits for each row, the first lowest, which say whether its quads have steps. One whose places are all
  // in masks has none.
  GOSZ_DEVICE u32 busy_quads(bool has_masks) const {
    u32 busy = u32((u64(1) << 2 * rows) - 1);
    GOSZ_NO_UNROLL
    for (int row = 0; has_masks && row < tile_rows; row++) {
      u32 set = masks(row);
      set |= set >> 16, set |= set >> 8;
      const u32 full = is_class_0() ? (set & 0xaa) == 0xaa : ((set & 0x0f) == 0x0f) + 2 * ((set & 0xf0) == 0xf0);
      busy &= ~(full << 2 * row);
    }
    return busy;
  }

  // `before` has the mask's bits of the row before.
  GOSZ_DEVICE Guess guess(int row, u32 mask, u32 before) const {
    if (row >= rows || kind == kTopClass) return {before, 0, 0};
    const u32 shift = kColumnLen * mask;
    if (is_class_0()) {
      if (row >= up_rows) return {};
      const u32 half = up_at + row * pass.up_stride;
      const auto of = [&](u32 n) {
        return load_constant(p.at<u32>(pass.up_masks) + n / 2) >> (shift + n % 2 * 4) & 15;
      };
      const bool is_last = x + (pass.is_line ? row * stride : 0) + 1 == pass.up_halves;
      const u32 a = of(half), b = a >> 1 | (is_last ? a & 8 : of(half + 1) % 2 << 3);
      return {a, a ^ b, a};
    }
    const auto of = [&](int d) {
      return u32(u8(load_constant(p.at<u32>(pass.masks) + (column_at(row) + d)) >> shift));
    };
    const u32 a = of(kind & 2 ? -plane_len : -beside), b = of(kind & 2 ? after_plane : after_row(row));
    return {kind == 3 ? select_bits(a ^ b, of(-beside), a) : a, a ^ b, 0};
  }
};

// The codes that the contexts of a row take in.
template <Reach kReach>
struct Neighbours {
  static constexpr int kQuads = kReach == kAbove ? 1 : 2;
  Codes of[4];

  GOSZ_DEVICE Neighbours(const Strand& s, const Codes* codes, const u32* up_codes, u32 up_stride, int row) {
    const auto load = [&](int distance) { return load_column(codes + (s.column_at(row) + distance)); };
    if constexpr (kReach == kAbove) {
      of[0].w[0] = row < s.up_rows ? load_constant(up_codes + (s.up_at + row * up_stride)) : kZeroCodes;
    } else if constexpr (kReach == kTwoRows) {
      const int before = s.kind & 2 ? -s.plane_len : -s.beside, after = s.kind & 2 ? s.after_plane : s.beside;
      of[0] = load(before), of[1] = load(row == s.last_row ? before : after);
    } else if constexpr (kReach == kFourRows) {
      of[0] = load(-s.beside), of[1] = load(s.after_row(row)), of[2] = load(-s.plane_len), of[3] = load(s.after_plane);
    }
  }

  // Starts to bring those of a whole tile into the L2 cache. Half of a warp has about a line in each row.
  static GOSZ_DEVICE void prefetch_tile(const Strand& s, const Codes* codes, const u32* up_codes, u32 up_stride) {
    const int row = lane() % 16, first = lane() - row;
    const u32 at = from_lane(s.at, first) + row * s.stride, up_at = from_lane(s.up_at, first) + row * up_stride;
    const int rows = from_lane(s.rows, first), up_rows = from_lane(s.up_rows, first);
    const int after_plane = from_lane(s.after_plane, first);
    if (row >= rows) return;
    if (kReach == kAbove && row < up_rows) prefetch(up_codes + up_at);
    if (kReach >= kTwoRows && s.kind & 1) prefetch(codes + (at - s.beside));
    if (kReach >= kTwoRows && s.kind & 2) prefetch(codes + (at - s.plane_len)), prefetch(codes + (at + after_plane));
  }

  // A context also takes in the digits of the quad in the row before.
  GOSZ_DEVICE Sums sums(int quad) const {
    Sums s;
    if (kReach == kAbove) s.add_sizes(absolute_differences(of[0].w[0], kZeroCodes));
    if (kReach >= kTwoRows) s.add_codes(of[0].w[quad], of[1].w[quad]);
    if (kReach == kFourRows) s.add_codes(of[2].w[quad], of[3].w[quad]);
    return s;
  }
};

// A column that has big places.
struct alignas(16) Waiting {
  Codes codes;
  u32 slot;  // its row times 32 plus its lane
  u32 sums;  // beside each of its words, in 16 bits

  // It counts half octaves, which a float's exponent and its next bit are.
  GOSZ_DEVICE u32 context(int word) const {
    const float sum = (word ? sums >> 16 : sums % 65536) + 4;
    return lesser((bit_cast<u32>(sum) >> 22) - (bit_cast<u32>(4.f) >> 22), kTokenContexts - 1);
  }
};

// Such columns wait until there is one for each lane, so that rare ones cost few steps. The whole warp must make each
// call.
class Queue {
  Waiting* const ring;
  u32 head = 0, tail = 0;

 public:
  static constexpr u32 kRoom = 64;

  GOSZ_DEVICE explicit Queue(Waiting* ring) : ring(ring) {}

  GOSZ_DEVICE void push(bool has_big, const Codes& codes, int row, const Sums& a, const Sums& b) {
    const u32 joiners = ballot(has_big), sums = a.left + a.right + ((b.left + b.right) << 16);
    if (has_big) ring[(tail + __popc(joiners & lanes_below())) % kRoom] = {codes, 32 * row + lane(), sums};
    tail += __popc(joiners);
  }

  GOSZ_DEVICE bool is_due(bool is_last_row) const { return tail - head >= (is_last_row ? 1 : 32); }

  // Gives the lane a column, and returns which of its places are big.
  GOSZ_DEVICE u32 pop(Waiting& w, bool is_class_0) {
    __syncwarp();
    const bool is_present = head + lane() < tail;
    w = ring[(head + lane()) % kRoom], head = lesser(head + 32, tail);
    __syncwarp();
    const u32 low = add_byte_products(at_least(w.codes.w[0], kLeastBig), 0x08040201u, 0u);
    const u32 bigs = add_byte_products(at_least(w.codes.w[1], kLeastBig), 0x80402010u, low) / kZeroCode;
    return is_present ? bigs & (is_class_0 ? 0xaa : 0xff) : 0;
  }
};

}  // namespace multilevel
}  // namespace gosz
