// Huffman coding on the fast path, with the skew of signs that goes before it.
#pragma once

#include "stage/huffman/fast/decoder.cuh"
#include "stage/huffman/fast/encoder.cuh"

namespace gosz::fast {

// Without kMayRun, the code for runs is left out.
template <class T, Layout kLayout, bool kMayRun>
struct HuffmanCoder : CoderDefaults {
  static constexpr bool kIsOwnBlock = Batching<T, kLayout>::kIsOwnBlock;

  static constexpr bool kHasTable = true, kSparesRegisters = !kMayRun;
  static constexpr u32 kExtraBias = huffman::kSmall;

  // The decoder takes as many warps as an H100's shared memory can hold, and the windows get what is left.
  static constexpr u32 kDecoderWarps = kIsOwnBlock ? 20 : 16, kWindowWords = kIsOwnBlock ? 576 : 736;
  static constexpr u32 kSpareWords = huffman::Waiting::kWords, kScratchWords = huffman::kStripsAtOnce * kSpareWords;

  using Progress = huffman::Progress;
  using Encoder = huffman::Encoder<kLayout, kMayRun>;
  using Decoder = huffman::Decoder<kLayout, kMayRun, kWindowWords>;
};

template <class T, Layout kLayout>
using Huffman = HuffmanCoder<T, kLayout, false>;
template <class T, Layout kLayout>
using RunsOrHuffman = HuffmanCoder<T, kLayout, true>;

}  // namespace gosz::fast
