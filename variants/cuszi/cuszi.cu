// cuSZ-i's back end: Huffman coding, with a codebook for each segment of the spline's codes.

#include "pipeline/closed.cuh"
#include "pipeline/reading.cuh"
#include "stage/huffman/coder.cuh"
#include "stage/huffman/reader.cuh"

namespace gosz {

using Huffman = huffman::Coder<true>;

GOSZ_DEVICE huffman::Tables* tables_for(const ClosedCall& call, u32 segment) {
  return huffman::tables_of(call.tables) + segment;
}

GOSZ_SEGMENT_KERNELS(cuszi, Huffman(tables_for(call, segment)))

template <class T>
GOSZ_DEVICE void read(const ClosedCall& call) {
  decode_payload(call, [&](const segments::Stream& stream) {
    return segments::read<T, huffman::Reader>(call.codes, static_cast<Bits<T>*>(call.array), stream,
                                              [&](u32 segment) -> auto& { return *tables_for(call, segment); });
  });
}

// For the frames that readOr in closed.go picks.
constexpr u32 kReadThreads = kThreads / huffman::Reader::kStrips;
extern "C" __device__ const u32 cuszi_read_threads = kReadThreads;
GOSZ_CLOSED_KERNEL(cuszi_read_f32, kReadThreads, 7, read<float>(call))
GOSZ_CLOSED_KERNEL(cuszi_read_f64, kReadThreads, 7, read<double>(call))

// Adds one sampled tile to its segment's histogram.
GOSZ_DEVICE void sample(const ClosedCall& call) {
  __shared__ Rows rows;
  __shared__ Histogram histogram;
  Block block;
  u32 segment, valid;
  if (!segments::load_sample(block, segment, valid, call.codes, call.plan->layout)) return;
  histogram.clear();
  Huffman::count_into(histogram, block, valid, rows);
  histogram.flush(tables_for(call, segment)->counts);
}

GOSZ_CLOSED_KERNEL(cuszi_sample, kThreads, 4, sample(call))

}  // namespace gosz
