// A codebook in device memory. The twin of device.go.
#pragma once

#include <cstddef>

#include "stage/histogram/histogram.cuh"

namespace gosz {
namespace huffman {

constexpr int kMaxLength = 12;
constexpr u32 kLengthWords = kBins / 8, kBitmapWords = kLengthWords / 32;

enum Route : u32 { kSymbols, kRuns, kEither, kDamaged };

// An entry for encoding: the length, a flag for an outlier, and the code. A block's entries add up to its bits and its
// outliers.
constexpr u32 kOutlierFlag = 1 << 9;
constexpr int kCodeShift = 16;
// An entry for decoding: the symbol less radius::kZero, above the length.
constexpr int kSymbolShift = 5;

struct Tables {
  u32 counts[kBins];
  alignas(16) u32 codes[kBins];              // by symbol
  alignas(16) short entries[1 << kMaxLength];  // by the next bits of the stream
  Route route;                               // of the book that was last fitted or loaded
  u32 stored_words;
  u32 stored[kBitmapWords + kLengthWords];
  // Where the blocks that try the two routes meet: how many have finished, and each one's lengths and then its bits.
  u32 finished;
  u64 tried[2][kBins / 8 + 1];
};

// The route, the size and the stored book are what a pipeline sees of the tables, as its StoredTable.
GOSZ_DEVICE Tables* tables_of(void* stored_table) {
  return reinterpret_cast<Tables*>(static_cast<char*>(stored_table) - offsetof(Tables, route));
}

}  // namespace huffman
}  // namespace gosz
