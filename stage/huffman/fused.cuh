// Fuses Huffman coding with a tiled predictor: as GOSZ_KERNELS, with a kernel that counts a sample of the tiles.
#pragma once

#include "pipeline/logarithms.cuh"
#include "stage/huffman/coder.cuh"

namespace gosz {

// Each thread block takes one sample.
template <class T, class Elements, class Coder, class Predictor>
GOSZ_DEVICE void sample_tile(const Call& call, const Elements& array, const Predictor& predictor, Coder,
                             Shared& shared) {
  __shared__ Histogram histogram;
  const Tile<Predictor::kLine> tile(call.grid, sampled_tile(blockIdx.x, gridDim.x, call.tiles));
  Bits<T> values[kBlockLen];
  transfer::load(values, array.array, tile, shared.rows);
  histogram.clear();
  Block block;
  quantize_tile(block, values, array, tile, Quantizer<T>(call.limits), shared);
  predict_tile(block, tile, predictor, shared);
  Coder::count_into(histogram, block, tile.valid, shared.rows);
  histogram.flush(huffman::tables_of(call.table)->counts);
}

template <class T, class Coder, class Predictor>
GOSZ_DEVICE void sample_tile(const Call& call, const Predictor& predictor, Coder coder, Shared& shared) {
  sample_tile<T>(call, Floats<T>(call.array), predictor, coder, shared);
}

}  // namespace gosz

// As GOSZ_KERNELS, with a Huffman coder. It also defines NAME_sample_f32 and NAME_sample_f64.
#define GOSZ_HUFFMAN_KERNELS(name, predictor, may_run)                                                  \
  GOSZ_KERNELS(name, predictor, huffman::Coder<may_run>(huffman::tables_of(table)))                     \
  GOSZ_KERNEL(name, sample, f32, float, predictor, huffman::Coder<may_run>(huffman::tables_of(table)))  \
  GOSZ_KERNEL(name, sample, f64, double, predictor, huffman::Coder<may_run>(huffman::tables_of(table)))

// Likewise, as GOSZ_POINTWISE_KERNELS.
#define GOSZ_POINTWISE_HUFFMAN_KERNELS(name, predictor, may_run)                              \
  GOSZ_POINTWISE_KERNELS(name, predictor, huffman::Coder<may_run>(huffman::tables_of(table))) \
  GOSZ_POINTWISE_KERNEL(name, sample, predictor, huffman::Coder<may_run>(huffman::tables_of(table)))
