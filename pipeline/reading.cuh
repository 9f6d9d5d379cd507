// Decodes a tile of a closed-loop payload by a reader such as huffman::Reader, whose warps take several strips each.
#pragma once

#include "pipeline/segments.cuh"

namespace gosz {
namespace segments {

constexpr u32 kStripLen = 32 * kBlockLen, kQuadCodes = sizeof(Quad) / sizeof(short);

// A strip's codes, as a warp moves them in whole lines.
struct StripCodes {
  static constexpr u32 kQuads = kBlockLen / kQuadCodes;
  Quad quads[kQuads];

  // Sets to kExact the places that each lane gives for its block. The whole warp must call it.
  GOSZ_DEVICE void mark(u32 exact) {
    GOSZ_UNROLL
    for (u32 j = 0; j < kQuads; j++) {
      const u32 set = from_lane(exact, (32 * j + lane()) / kQuads) >> lane() % kQuads * kQuadCodes;
      GOSZ_UNROLL
      for (u32 c = 0; c < kQuadCodes; c++) {
        if (set >> c & 1) quads[j].w[c / 2] = permute(quads[j].w[c / 2], u32(kExact), c % 2 ? 0x5410 : 0x3254);
      }
    }
  }

  GOSZ_DEVICE void store(short* strip) const {
    GOSZ_UNROLL
    for (u32 j = 0; j < kQuads; j++) reinterpret_cast<Quad*>(strip)[32 * j + lane()] = quads[j];
  }
};

// As decode. table_of(segment) returns what the reader loads.
template <class T, class Reader, class TableOf>
GOSZ_DEVICE bool read(short* codes, Bits<T>* array, const Stream& stream, TableOf table_of) {
  constexpr u32 kReaders = kWarps / Reader::kStrips;
  __shared__ Reader reader;
  __shared__ typename Reader::Desk desks[kReaders];
  const u32 segment = stream.layout.segment_of(blockIdx.x), first = warp() * Reader::kStrips;
  reader.template load<32 * kReaders>(table_of(segment));
  const OpenedTile tile(stream);
  __syncthreads();
  if (!tile.is_sound()) return false;

  auto& desk = desks[warp()];
  const u32 starts = tile.directory.listed_start(), own = first + lane() / (32 / Reader::kStrips);
  const Descriptor listed = {from_lane(tile.directory.listed.bits, own)};
  const u32 start = from_lane(starts, own);
  const u32 length = greater<int>(stream.layout.length(segment, blockIdx.x) - own * kStripLen, 0);
  if (!reader.read(desk, tile.words, {start, listed.coder_words(), listed.tag(), length})) return false;

  bool ok = true;
  GOSZ_NO_UNROLL
  for (u32 strip = first; strip < first + Reader::kStrips; strip++) {
    StripCodes strip_codes;
    GOSZ_UNROLL
    for (u32 j = 0; j < StripCodes::kQuads; j++) {
      const u32 place = (strip - first) * kStripLen + (32 * j + lane()) * kQuadCodes;
      strip_codes.quads[j] = *reinterpret_cast<Quad*>(reader.at(desk, place));
    }
    const Descriptor descriptor = {from_lane(tile.directory.listed.bits, strip)};
    if (descriptor.exception_words()) {
      const u32* section = tile.words + from_lane(starts, strip) + descriptor.coder_words();
      const u32 valid = stream.layout.valid(segment, blockIdx.x, 32 * strip + lane());
      Bits<T> values[kBlockLen] = {};
      u32 exact = 0;
      const auto unchanged = [](Bits<T> bits) { return bits; };
      ok &= exceptions::patch(values, exact, section, descriptor.exception_words(), valid, unchanged);
      put_exact(array, values, exact, strip, desk.spare_rows(), stream.layout);
      strip_codes.mark(exact);
    }
    strip_codes.store(codes + first_position(blockIdx.x, 32 * strip));
  }
  return ok;
}

}  // namespace segments
}  // namespace gosz
