// Moves a tile between the array and the threads' registers, so that each access of a warp covers whole lines of
// memory. The whole warp must make each call. A call may use the warp's own rows, but not their padding, which other
// warps read.
#pragma once

#include "stage/tile/tile.cuh"

namespace gosz {
namespace transfer {

// Runs `move` on the low words of the values, and then on the high words if they have any.
template <class B, class Move>
GOSZ_DEVICE void by_words(B (&values)[kBlockLen], Move move) {
  GOSZ_UNROLL
  for (int shift = 0; shift < 8 * int(sizeof(B)); shift += 32) {
    u32 words[kBlockLen];
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) words[i] = u32(values[i] >> shift);
    __syncwarp();
    move(words);
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = (values[i] & ~(B(~0u) << shift)) | B(words[i]) << shift;
  }
}

// Turns each lane's block into value number `lane` of each of the warp's blocks, or back.
template <class B>
GOSZ_DEVICE void transpose(B (&values)[kBlockLen], Rows& rows) {
  by_words(values, [&](u32(&words)[kBlockLen]) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) rows.at(32 * warp() + i, lane()) = words[i];
    __syncwarp();
    rows.get(words);
  });
}

template <class B>
GOSZ_DEVICE void load_quads(B* values, const B* from) {
  GOSZ_UNROLL
  for (int k = 0; k < int(sizeof(B)) / 4; k++) {
    const Quad q = load_constant(reinterpret_cast<const Quad*>(from) + k);
    memcpy(values + k * 16 / sizeof(B), &q, 16);
  }
}

GOSZ_DEVICE void load_quads(u32* values, const u16* from) {
  const u64 four = load_constant(reinterpret_cast<const u64*>(from));
  GOSZ_UNROLL
  for (int k = 0; k < 4; k++) values[k] = u16(four >> 16 * k);
}

GOSZ_DEVICE bool is_aligned(const void* p) { return u64(p) % 16 == 0; }

// Reads the thread's block. Places outside the array get zero. An element is a B, or has 16 bits, or is a component.
template <class B, class E>
GOSZ_DEVICE void load(B (&values)[kBlockLen], const E* array, const Tile<true>& tile, Rows& rows) {
  const u32 first = warp() * 32 * kBlockLen;
  const E* strip = array + tile.origin + first;
  const int left = int(tile.sx - first - lane());
  if (tile.sx == kTileLen) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = load_constant(strip + lane() + 32 * i);
  } else {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) values[i] = 32 * i < left ? load_constant(strip + lane() + 32 * i) : 0;
  }
  transpose(values, rows);
}

template <class B, class E>
GOSZ_DEVICE void load(B (&values)[kBlockLen], const E* array, const Tile<false>& tile, Rows&) {
  const E* row = array + tile.start;
  if constexpr (sizeof(E) <= sizeof(B)) {
    if (is_aligned(array) && tile.grid.nx % 4 == 0) {
      if (tile.valid == ~0u) {
        GOSZ_UNROLL
        for (int i = 0; i < kBlockLen; i += 4, row += tile.grid.nx) load_quads(values + i, row);
        return;
      }
      keep_branch();
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i += 4, row += tile.grid.nx) {
        if (tile.valid >> i & 1) {
          load_quads(values + i, row);
        } else {
          values[i] = values[i + 1] = values[i + 2] = values[i + 3] = 0;
        }
      }
      return;
    }
  }
  // The four loads of a row share their lines in the L1 cache.
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i += 4, row += tile.grid.nx) {
    GOSZ_UNROLL
    for (int c = 0; c < 4; c++) values[i + c] = tile.valid >> (i + c) & 1 ? load_constant(row + c) : 0;
  }
}

// Writes the thread's block, and leaves `values` undefined.
template <class B, class E>
GOSZ_DEVICE void store(E* array, B (&values)[kBlockLen], const Tile<true>& tile, Rows& rows) {
  const u32 first = warp() * 32 * kBlockLen;
  E* strip = array + tile.origin + first;
  transpose(values, rows);
  const int left = int(tile.sx - first - lane());
  if (tile.sx == kTileLen) {
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) store_output(strip + lane() + 32 * i, E(values[i]));
    return;
  }
  keep_branch();
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i++) {
    if (32 * i < left) store_output(strip + lane() + 32 * i, E(values[i]));
  }
}

// Writes a strip whose half warps each hold eight rows of 64 words, at any alignment. One store takes the whole line of
// memory that such a row contains, and another both its ends: a store into part of a sector is slow, and this makes the
// fewest.
GOSZ_DEVICE void store_wide_rows(u32* array, const u32 (&values)[kBlockLen], const Tile<false>& tile, Rows& rows) {
  __syncwarp();
  rows.put(values);
  __syncwarp();
  GOSZ_UNROLL
  for (int half = 0; half < 2; half++) {
    u32* row = array + from_lane(tile.start, 16 * half);
    const u32 valid = from_lane(tile.valid, 16 * half), columns = from_lane(tile.sx - 4 * tile.bx, 16 * half);
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++, row += tile.grid.nx) {
      const u32 in_line = lane() + -u32(u64(row)) / 4 % 32;
      GOSZ_UNROLL
      for (int part = 0; part < 2; part++) {
        const u32 x = in_line ^ 32 * part;
        store_output_if((valid >> 4 * j & 1) != 0 && x < columns, row + x,
                        rows.at(32 * warp() + 16 * half + x / 4, 4 * j + x % 4));
      }
    }
  }
}

template <class B, class E>
GOSZ_DEVICE void store(E* array, B (&values)[kBlockLen], const Tile<false>& tile, Rows& rows) {
  if constexpr (sizeof(E) == 2) {
    if (is_aligned(array) && tile.grid.nx % 4 == 0) {
      E* row = array + tile.start;
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i += 4, row += tile.grid.nx) {
        const u64 four = values[i] | values[i + 1] << 16 | u64(values[i + 2] | values[i + 3] << 16) << 32;
        if (tile.valid >> i & 1) store_output(reinterpret_cast<u64*>(row), four);
      }
      return;
    }
  } else if constexpr (sizeof(E) == 4) {
    const bool in_sectors = is_aligned(array) && tile.grid.nx % 8 == 0;
    if (!in_sectors && tile.grid.across >= 4) return store_wide_rows(array, values, tile, rows);
    if (is_aligned(array) && tile.grid.nx % 4 == 0) {
      B* row = array + tile.start;
      GOSZ_UNROLL
      for (int i = 0; i < kBlockLen; i += 4, row += tile.grid.nx) {
        if (tile.valid >> i & 1) {
          store_output(reinterpret_cast<Quad*>(row), {{values[i], values[i + 1], values[i + 2], values[i + 3]}});
        }
      }
      return;
    }
  }
  // No cache merges stores, so four lanes take a column each of one brick, and a warp writes eight bricks side by side.
  const u32 column = lane() % 4, first_owner = lane() / 4;
  by_words(values, [&](u32(&words)[kBlockLen]) {
    rows.put(words);
    __syncwarp();
    GOSZ_UNROLL
    for (int i = 0; i < kBlockLen; i++) words[i] = rows.at(32 * warp() + first_owner + i / 8 * 8, i % 8 * 4 + column);
  });
  GOSZ_UNROLL
  for (int i = 0; i < kBlockLen; i += 8) {
    E* row = array + from_lane(tile.start, first_owner + i) + column;
    const u32 valid = from_lane(tile.valid, first_owner + i) >> column;
    GOSZ_UNROLL
    for (int j = 0; j < 8; j++, row += tile.grid.nx) {
      if (valid >> 4 * j & 1) store_output(row, E(values[i + j]));
    }
  }
}

// Starts to bring a later tile into the L2 cache. The loads of its thread block then take a short and even time,
// which matters because every tile's place in the output waits on the slowest tile before it.
// Finding the tile costs more than asking for it, so one warp does it all.
template <bool kLine, class B>
GOSZ_DEVICE void prefetch_ahead(const B* array, const Tile<kLine>& own) {
  constexpr u32 kLineLen = 128 / sizeof(B);
  if (warp() != kWarps - 1) return;
  const Grid& grid = own.grid;
  const Tile<kLine> tile(grid, own.index + grid.ahead);
  if (tile.origin >= grid.nx * grid.ny * grid.nz) return;
  const u32 width = kLine ? kTileLen : 4 << grid.across, width_bits = kLine ? 13 : 2 + grid.across;
  const u32 height_bits = (!kLine && grid.box ? 10 : 13) - width_bits, step = lesser(width, kLineLen);
  GOSZ_NO_UNROLL
  for (u32 i = lane() * step; i < kTileLen; i += 32 * step) {
    const u32 x = i & (width - 1), row = i >> width_bits, y = row & ((1 << height_bits) - 1), z = row >> height_bits;
    if (x < tile.sx && y < tile.sy && z < tile.sz) prefetch(array + tile.origin + (z * grid.ny + y) * grid.nx + x);
  }
}

template <bool kLine, class B, class E>
GOSZ_DEVICE void load_and_prefetch(B (&values)[kBlockLen], const E* array, const Tile<kLine>& tile, Rows& rows) {
  if (kLine) prefetch_ahead(array, tile);
  load(values, array, tile, rows);
  // Bricks are not needed at once, so this hides behind their loads.
  if (!kLine) prefetch_ahead(array, tile);
}

}  // namespace transfer
}  // namespace gosz
