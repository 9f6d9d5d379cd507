// Adaptive Lorenzo prediction on the fast path. It makes the choices and the residuals of lorenzo.cuh and bricks.cuh,
// from two codes to a word. pipeline/fast/kernels.cuh says what is asked of a predictor.
#pragma once

#include "stage/scan/scan.cuh"
#include "stage/tile/slots.cuh"

namespace gosz::fast {

// kIsRagged says whether a brick may hang over the end of a row.
template <Layout kLayout, bool kIsRagged = false>
struct Lorenzo {
  using Codes = fast::Codes<kLayout>;
  using Extent = fast::Extent<kLayout>;

  static constexpr u32 kX = 1, kY = 2, kZ = 4;
  static constexpr u32 kChoices = kLayout == kBox ? 8 : kLayout == kPlane ? 4 : 3;
  // Each difference can double a residual, and a box takes three.
  static constexpr u32 kMaxSpan = kLayout == kBox ? 8191 : 16383;

  u32 allowed;  // a bit for each choice

  // Adds the prices of a row of a brick, without and with a difference along x. The row starts with its left neighbour.
  static GOSZ_DEVICE void price_row(u32* sums, const int (&row)[5], int zero, int columns) {
    GOSZ_UNROLL
    for (int c = 1; c < 5; c++) {
      if (!kIsRagged || c <= columns)
        sums[0] = __sad(row[c], zero, sums[0]), sums[kX] = __sad(row[c], row[c - 1], sums[kX]);
    }
  }

  // The costs of the choices for the warp's strips, in 16 bits each.
  GOSZ_DEVICE Quad price(Codes codes, const Extent& tile, u32 first_strip) const {
    constexpr int kNone = kBias >> 16;
    const int columns = kIsRagged ? tile.columns() : 4;
    Quad costs;
    for (u32& cost : costs.w) cost = kOwnStrips * kBothHalves;  // A bit length is one more than the highest bit.
    int first[5] = {kNone, kNone, kNone, kNone, kNone}, slope[5] = {};
    const auto read = [&](const Codes& codes) {
      codes.unpack(first + 1, codes.first_row()), codes.unpack(slope + 1, codes.above(tile.width()));
      GOSZ_UNROLL
      for (int c = 1; c < 5; c++) slope[c] = first[c] - slope[c];
      first[0] = from_below(first[4], 1), slope[0] = from_below(slope[4], 1);
      if (tile.column_of(lane()) == 0) first[0] = kNone, slope[0] = 0;
    };
    if (kLayout == kBox && first_strip) read(codes.behind());
    _Pragma("unroll 2")  // More would overflow the instruction cache.
        for (u32 i = 0; i < kOwnStrips; i++, codes.next()) {
      const int rows = tile.rows_from(first_strip + i);
      u32 sums[8] = {};
      if (kLayout == kLine) {
        int c[12];
        codes.unpack(c, codes.above(1)), codes.unpack(c + 4, codes.run(0));
        GOSZ_UNROLL
        for (int k = 4; k < 12; k++) {
          if (k >= 8 && rows < 2) continue;
          sums[0] = __sad(c[k], kNone, sums[0]), sums[1] = __sad(c[k], c[k - 1], sums[1]);
          sums[2] = __sad(c[k] - c[k - 1], c[k - 1] - c[k - 2], sums[2]);
        }
      } else {
        int deep[5], deep_slope[5];
        GOSZ_UNROLL
        for (int c = 0; c < 5; c++) deep[c] = first[c], deep_slope[c] = slope[c];
        read(codes);
        price_row(sums, first, kNone, columns), price_row(sums + kY, slope, 0, columns);
        if (kLayout == kBox) {
          GOSZ_UNROLL
          for (int c = 0; c < 5; c++) deep[c] = first[c] - deep[c], deep_slope[c] = slope[c] - deep_slope[c];
          price_row(sums + kZ, deep, 0, columns), price_row(sums + kZ + kY, deep_slope, 0, columns);
        }
      }
      // A block outside the array costs the same for every choice.
      const u32 low = rows > 0, high = low << 16;
      GOSZ_UNROLL
      for (u32 c = 0; c < kChoices; c += 2) {
        costs.w[c / 2] += highest_bit(sums[c]) * low + highest_bit(sums[c + 1]) * high;
      }
    }
    GOSZ_UNROLL
    for (u32 c = 0; c < kChoices; c += 2) costs.w[c / 2] = warp_sum(costs.w[c / 2]);
    return costs;
  }

  // The cheapest choice, or the lowest in a tie.
  GOSZ_DEVICE u32 choose(const Quad (&costs)[kTeam]) const {
    u32 cost = 0;
    GOSZ_UNROLL
    for (const Quad& own : costs) cost += reinterpret_cast<const u16*>(&own)[lane() % 8];
    return warp_min(allowed >> lane() & 1 ? cost << 3 | lane() : ~0u) % 8;
  }

  class Differences {
    Codes codes;
    u32 width;
    u32 ragged_len;  // of the tile's rows, or zero if they end with a brick
    // What a strip needs of the one before. It is read before packed words can come over that.
    Quad behind[Codes::Slot::kRuns];
    Row above = {};

    GOSZ_DEVICE void read_before() {
      if (kLayout != kBox) above = codes.above(width);
      GOSZ_UNROLL
      for (u32 i = 0; i < Codes::Slot::kRuns && kLayout == kBox; i++) behind[i] = codes.behind().run(i);
    }

    // The differences of a word's codes from those just before them.
    template <u32 kNone>
    static GOSZ_DEVICE u32 less_previous(u32 word, u32 previous) {
      return word + kNone - permute(previous, word, 0x5432);
    }

    template <u32 kNone>
    GOSZ_DEVICE void clear_overhang(Pairs& r) const {
      __syncwarp();  // which keeps this a branch
      const int columns = ragged_len - 4 * (lane() & (width - 1));
      const u32 kept[2] = {columns > 1 ? ~0u : 0xffff, columns > 3 ? ~0u : columns > 2 ? 0xffff : 0};
      GOSZ_UNROLL
      for (int i = 0; i < kBlockPairs; i++) r[i] = select_bits(kept[i % 2], r[i], kNone);
    }

   public:
    GOSZ_DEVICE Differences(const Codes& codes, const Extent& tile)
        : codes(codes), width(tile.width()), ragged_len(kIsRagged && tile.sx % 4 ? tile.sx : 0) {
      read_before();
    }

    GOSZ_DEVICE void begin(u32 choice, u32 first_strip) {
      if (kLayout == kBox && !(choice & kZ && first_strip)) {
        for (Quad& run : behind) run = codes.origins();
      }
    }

    template <u32 kNone>
    GOSZ_DEVICE void next(Pairs& r, u32 choice, bool is_last) {
      GOSZ_UNROLL
      for (u32 i = 0; i < Codes::Slot::kRuns; i++) {
        const Quad own = codes.run(i), less = kLayout == kBox ? behind[i] : codes.origins();
        GOSZ_UNROLL
        for (int k = 0; k < 4; k++) r[4 * i + k] = own.w[k] - less.w[k] + kNone;
      }
      Row up = above;
      for (u32& word : up.w) word += kNone - codes.origin;
      codes.next();
      __syncwarp();  // which makes the compiler read the strip again, and not copy it
      if (kLayout == kBox ? choice & kZ : !is_last) read_before();
      if (kLayout == kLine) {
        GOSZ_NO_UNROLL
        for (u32 pass = 0; pass < choice; pass++) {
          GOSZ_UNROLL
          for (int i = kBlockPairs - 1; i > 0; i--) r[i] = less_previous<kNone>(r[i], r[i - 1]);
          r[0] = less_previous<kNone>(r[0], up.w[1]);
          up.w[1] = less_previous<kNone>(up.w[1], up.w[0]);
        }
        return;
      }
      if (choice & kY) {
        GOSZ_UNROLL
        for (int k = 0; k < 2 && kLayout == kBox; k++) {
          up.w[k] = from_below(r[kBlockPairs - 2 + k], width);
          if (lane() < width) up.w[k] = kNone;
        }
        GOSZ_UNROLL
        for (int i = kBlockPairs - 1; i >= 2; i--) r[i] += kNone - r[i - 2];
        r[0] += kNone - up.w[0], r[1] += kNone - up.w[1];
      }
      if (choice & kX) {
        GOSZ_UNROLL
        for (int i = 0; i < kBlockPairs; i += 2) {
          u32 left = from_below(r[i + 1], 1);
          if ((lane() & (width - 1)) == 0) left = kNone;
          r[i + 1] = less_previous<kNone>(r[i + 1], r[i]);
          r[i] = less_previous<kNone>(r[i], left);
        }
      }
      if (kIsRagged && ragged_len) clear_overhang<kNone>(r);
    }
  };

  class Sums {
    u32 choice, width;
    // The row above the strip, which starts as the base. In a line, it is the last code and the last slope.
    u32 top[4];

    GOSZ_DEVICE void finish_bricks(u32 (&codes)[kBlockLen]) {
      u32 left[8] = {};
      if (choice & kX) {
        GOSZ_UNROLL
        for (int j = 0; j < 8; j++) left[j] = partial[4 * j + 3];
        GOSZ_UNROLL
        for (u32 distance = 1; distance < 32; distance *= 2) {
          if (distance >= width) break;
          GOSZ_UNROLL
          for (u32& sum : left) add_from_below(sum, distance, width);
        }
        GOSZ_UNROLL
        for (int j = 0; j < 8; j++) left[j] -= partial[4 * j + 3];
      }
      if (!(choice & kY)) {
        GOSZ_UNROLL
        for (int i = 0; i < kBlockLen; i++) codes[i] = partial[i] + left[i / 4] + top[0];
        return;
      }
      u32 above[4] = {top[0], top[1], top[2], top[3]};
      if (width < 32) add_bricks_above(above, left);
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i++) codes[i] = above[i % 4] += partial[i] + left[i / 4];
      GOSZ_UNROLL
      for (int c = 0; c < 4 && kLayout == kPlane; c++)
        top[c] = from_lane(above[c], 32 - width + (lane() & (width - 1)));
    }

    GOSZ_DEVICE void add_bricks_above(u32 (&above)[4], const u32 (&left)[8]) const {
      u32 all_left = 0, so_far[4];
      GOSZ_UNROLL
      for (const u32 sum : left) all_left += sum;
      GOSZ_UNROLL
      for (int c = 0; c < 4; c++) {
        so_far[c] = all_left;
        GOSZ_UNROLL
        for (int j = 0; j < 8; j++) so_far[c] += partial[4 * j + c];
        above[c] -= so_far[c];
      }
      GOSZ_UNROLL
      for (u32 distance = 16; distance > 0; distance /= 2) {
        if (distance < width) break;
        GOSZ_UNROLL
        for (u32& sum : so_far) add_from_below(sum, distance, 32);
      }
      GOSZ_UNROLL
      for (int c = 0; c < 4; c++) above[c] += so_far[c];
    }

    GOSZ_DEVICE void finish_line(u32 (&codes)[kBlockLen]) {
      const auto carry = [](u32 own, u32& before) {
        const u32 so_far = before + scan::warp_inclusive(own);
        before = from_lane(so_far, 31);
        return so_far - own;
      };
      u32 left[9] = {}, shift = top[0];
      if (choice) {
        GOSZ_UNROLL
        for (int j = 0; j < 8; j++) left[j + 1] = left[j] + partial[4 * j + 3];
        shift = choice == 1 ? carry(left[8], top[0]) : carry(left[8], top[1]);
      }
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i++) codes[i] = partial[i] + left[i / 4] + shift;
      if (choice == 2) {
        GOSZ_UNROLL
        for (int i = 1; i < kBlockLen; i++) codes[i] += codes[i - 1];
        shift = carry(codes[kBlockLen - 1], top[0]);
        GOSZ_UNROLL
        for (u32& code : codes) code += shift;
      }
    }

   public:
    u32 partial[kBlockLen] = {};  // the residuals of the lane's block, summed along z and within each row of four

    GOSZ_DEVICE Sums(u32 choice, u32 base, const Extent& tile)
        : choice(choice), width(tile.width()), top{base, kLayout == kLine ? 0 : base, base, base} {}

    GOSZ_DEVICE bool is_along_x() const { return kLayout == kLine ? choice : choice & kX; }

    GOSZ_DEVICE void begin_strip() {
      if (kLayout == kBox && choice & kZ) return;
      __syncwarp();  // which keeps this a branch
      GOSZ_UNROLL
      for (u32& sum : partial) sum = 0;
    }

    GOSZ_DEVICE void finish_strip(u32 (&codes)[kBlockLen]) {
      kLayout == kLine ? finish_line(codes) : finish_bricks(codes);
    }
  };
};

template <Layout kLayout>
using RaggedLorenzo = Lorenzo<kLayout, true>;

}  // namespace gosz::fast
