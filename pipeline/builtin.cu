// The built-in stages alone, and the kernels that start and end a chain whose stages are not fused.

#include "pipeline/closed.cuh"
#include "pipeline/pipeline.cuh"
#include "pipeline/stage.cuh"
#include "stage/bitpack/bitpack.cuh"
#include "stage/huffman/coder.cuh"
#include "stage/lorenzo/bricks.cuh"
#include "stage/zeros/planes.cuh"

namespace gosz {

GOSZ_PREDICTOR_STAGE(lorenzo, lorenzo::AdaptiveLine{u32(option)}, lorenzo::AdaptiveBricks{u32(option)})
GOSZ_PREDICTOR_STAGE(blocks, lorenzo::WithinBlocks{option != 0}, lorenzo::WithinBlocks{option != 0})
GOSZ_CODER_STAGE(bitpack, BitPacker(option))
GOSZ_CODER_STAGE(rle, rle::Coder{})
GOSZ_CODER_STAGE(radius, radius::Coder{})
GOSZ_CODER_STAGE(bitshuffle, bitshuffle::Coder{})
GOSZ_CODER_STAGE(zeros, zeros::Coder{})
GOSZ_CODER_STAGE(planes, PlaneCoder{})

template <bool kLine> using Skew = lorenzo::Skewed<Unchanged<kLine>>;
using Huffman = huffman::Coder<true>;
GOSZ_DEVICE huffman::Tables* tables_at(u64 option) { return huffman::tables_of(reinterpret_cast<void*>(option)); }

GOSZ_DEVICE void sample(const StageCall& call, huffman::Tables* tables, Shared& shared) {
  __shared__ Histogram histogram;
  histogram.clear();
  Block block;
  const u32 valid = call.residuals<Skew>(block, sampled_tile(blockIdx.x, gridDim.x, u32(call.staging->tiles)), shared);
  Huffman::count_into(histogram, block, valid, shared.rows);
  histogram.flush(tables->counts);
}

GOSZ_STAGE_KERNEL(huffman_sample, sample(call, tables_at(option), shared))
GOSZ_STAGE_KERNEL(huffman_forward, call.code_forward<Skew>(Huffman(tables_at(option)), shared))
GOSZ_STAGE_KERNEL(huffman_inverse, call.code_inverse<Skew>(Huffman(tables_at(option)), shared))

// The ends of a chain are the fused kernels, with stand-ins for the stages between. So they write the same bytes.
// Encoding, the stand-ins give what the stages left. Decoding, they first save what the frame holds, and then give the
// codes.
template <bool kIsLine, bool kRestore>
struct StagedPredictor {
  static constexpr bool kLine = kIsLine;
  Staging* staging;

  GOSZ_DEVICE lorenzo::Prediction forward(Block&, const Tile<kLine>& tile, Rows&, lorenzo::Scratch&) const {
    return staging->prediction(tile.index);
  }

  GOSZ_DEVICE bool inverse(Block& block, lorenzo::Prediction p, const Tile<kLine>&, Rows& rows,
                           lorenzo::Scratch&) const {
    if (kRestore) staging->load(block, blockIdx.x, rows);
    if (!kRestore && threadIdx.x == 0) staging->prediction() = p;
    return true;
  }
};

template <bool kRestore>
struct StagedCoder : StripCoder {
  Staging* staging;
  u32 tile;

  GOSZ_DEVICE StagedCoder(Staging* staging, u32 tile) : staging(staging), tile(tile) {}

  GOSZ_DEVICE void measure(Block&, u32, Rows&) {
    const Descriptor listed = {*staging->slot(tile)};
    words = listed.coder_words(), tag = listed.tag();
  }

  GOSZ_DEVICE void write(u32* dst, const Block&, Rows&) const {
    for (u32 i = lane(); i < words; i += 32) dst[i] = staging->slot(tile)[1 + i];
  }

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32, Rows&) const {
    GOSZ_UNROLL
    for (u32& code : block) code = 0;
    if (kRestore) return true;
    if (lane() == 0) *staging->slot(tile) = Descriptor::of(words, 0, tag).bits;
    for (u32 i = lane(); i < words; i += 32) staging->slot(tile)[1 + i] = load_constant(src + i);
    return true;
  }
};

template <class T, bool kLine>
GOSZ_DEVICE void quantize(const Call& call, Staging* staging, Shared& shared) {
  const Bits<T>* array = static_cast<const Bits<T>*>(call.array);
  const Tile<kLine> tile(call.grid, blockIdx.x);
  Bits<T> values[kBlockLen];
  transfer::load(values, array, tile, shared.rows);
  Block block;
  quantize_tile(block, values, Floats<T>(call.array), tile, Quantizer<T>(call.limits), shared);
  staging->store(block, shared.rows);
  if (threadIdx.x == 0) staging->prediction() = {};
  if (threadIdx.x == 0 && blockIdx.x == 0) staging->fault = 0, staging->version = frame::kVersion;
}

template <class T, bool kLine>
GOSZ_DEVICE void pack(const Call& call, Staging* staging, Shared& shared) {
  const scan::Ticket ticket = scan::draw_ticket(call.slots);
  encode_drawn_tile<T>(call, ticket, Floats<T>(call.array), StagedPredictor<kLine, false>{staging},
                       StagedCoder<false>(staging, ticket.index), shared);
  if (threadIdx.x == 0 && ticket.index == gridDim.x - 1 && staging->fault) call.result->status = kBadStage;
}

template <class T, bool kLine, bool kRestore = false>
GOSZ_DEVICE void unpack(const Call& call, Staging* staging, Shared& shared) {
  if (threadIdx.x == 0 && blockIdx.x == 0) {
    staging->version = call.capacity < 4 * frame::kShapeAt ? 0 : frame::version(call.frame);
  }
  decode_tile<T>(call, StagedPredictor<kLine, kRestore>{staging}, StagedCoder<kRestore>(staging, blockIdx.x), shared);
}

template <class T, bool kLine>
GOSZ_DEVICE void restore(const Call& call, Staging* staging, Shared& shared) {
  unpack<T, kLine, true>(call, staging, shared);
}

#define GOSZ_END_KERNEL(role, suffix, T, line) \
  GOSZ_TILE_KERNEL(role##_##suffix, T, role<T, line>(call, reinterpret_cast<Staging*>(option), shared))
#define GOSZ_END_KERNELS(role)                                                                   \
  GOSZ_END_KERNEL(role, line_f32, float, true) GOSZ_END_KERNEL(role, bricks_f32, float, false)   \
  GOSZ_END_KERNEL(role, line_f64, double, true) GOSZ_END_KERNEL(role, bricks_f64, double, false)

GOSZ_END_KERNELS(quantize)
GOSZ_END_KERNELS(pack)
GOSZ_END_KERNELS(unpack)
GOSZ_END_KERNELS(restore)

// The same for a closed-loop predictor's codes. Its coder sees them as one line, in which every place is valid.
template <bool kRestore>
struct StagedSegmentCoder : StagedCoder<kRestore> {
  using StagedCoder<kRestore>::StagedCoder;

  GOSZ_DEVICE bool read(Block& block, const u32* src, u32 words, u32 tag, u32 valid, Rows& rows) const {
    if (!kRestore && threadIdx.x == 0) this->staging->prediction() = {};
    StagedCoder<kRestore>::read(block, src, words, tag, valid, rows);
    if (kRestore) this->staging->load(block, blockIdx.x, rows);
    return true;
  }
};

GOSZ_DEVICE void stage_codes(const ClosedCall& call) {
  __shared__ Rows rows;
  const segments::Layout& layout = call.plan->layout;
  Block block;
  segments::load_codes(block, call.codes, blockIdx.x, layout.valid(layout.segment_of(blockIdx.x), blockIdx.x));
  call.staging->store(block, rows);
  if (threadIdx.x == 0) call.staging->prediction() = {};
  if (threadIdx.x == 0 && blockIdx.x == 0) call.staging->fault = 0;
}

GOSZ_CLOSED_KERNEL(segments_stage, kThreads, 4, stage_codes(call))
GOSZ_SEGMENT_KERNELS(segments, StagedSegmentCoder<false>(call.staging, tile))
GOSZ_SEGMENT_KERNEL(segments_restore, decode, f32, float, StagedSegmentCoder<true>(call.staging, tile))
GOSZ_SEGMENT_KERNEL(segments_restore, decode, f64, double, StagedSegmentCoder<true>(call.staging, tile))

}  // namespace gosz
