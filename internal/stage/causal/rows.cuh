// Takes each lane along its rows, and moves their values from and to the array. The twin of advance in wave.go.
#pragma once

#include "internal/stage/causal/state.cuh"

namespace gosz {
namespace causal {

// A lane's quad of one round.
struct RowQuad {
  u32 at;      // in the array
  int left;    // so many of its row's places, if any, have values from here on
  u32 number;  // in its row
  u32 row_class;

  // With kWhole, a quad has all of its values or none.
  template <bool kWhole>
  GOSZ_DEVICE bool lacks(int x) const {
    return (kWhole ? 0 : x) >= left;
  }
};

// Gives a lane's quads in order. It reads its slab anew in each round, which is cheaper than a branch.
template <int kRank, bool kWhole>
class Cursor {
  const Course& course;
  const Slab* const slabs;
  u32 row, slab, number;
  Slab ahead;

  GOSZ_DEVICE void look_ahead() { ahead = {load_constant(&address_of(slabs, slab)->bits)}; }

 public:
  GOSZ_DEVICE Cursor(const Slab* slabs, const Course& course, u32 stream) : course(course), slabs(slabs) {
    const bool is_used = lane() < course.lanes;
    const u32 track = stream * course.stream_tracks + (is_used ? lane() / course.pitch : 0);
    const u32 first = course.margin * course.quads - lane() % course.pitch;
    row = is_used ? lane() % course.pitch : 32;
    slab = track * course.track_pitch + first / course.quads, number = first % course.quads;
    look_ahead();
  }

  GOSZ_DEVICE RowQuad next() {
    const u32 at = ahead.start() + row * course.row_stride + kQuadLen * number * (kWhole ? 1 : course.stride);
    const int left = (row < ahead.rows() ? ahead.width() : 0) - kQuadLen * number;
    RowQuad q = {at, left, number, class_of<kRank>(row, ahead.rows(), ahead.depth())};
    if (kRank == 1) q.left = lesser(q.left, int(course.len - at));
    if (++number == course.quads) number = 0, slab++;
    look_ahead();
    return q;
  }
};

template <class T>
struct alignas(16) Values {
  T of[kQuadLen];
};

// Places that have no value are NaN.
template <bool kWhole, class T>
GOSZ_DEVICE Values<T> load_quad(const Course& course, const T* array, const RowQuad& q) {
  Values<T> values = {NAN, NAN, NAN, NAN};
  if constexpr (kWhole) {
    if (q.left > 0) values = bit_cast<Values<T>>(load_constant(reinterpret_cast<const Quad*>(array + q.at)));
  } else {
    GOSZ_UNROLL
    for (int x = 0; x < kQuadLen; x++) {
      if (x < q.left) values.of[x] = load_constant(array + (q.at + x * course.stride));
    }
  }
  return values;
}

// Gathers 64 bytes of each lane's row, so that the warp stores whole sectors.
//
// Rows and tracks are multiples of four quads and lanes. So the lanes take turns: in each round, one in every kQuads
// comes to the end of its 64 bytes.
template <class T>
struct Outbox {
  static constexpr u32 kQuads = 64 / sizeof(Values<T>), kLen = kQuads * kQuadLen;
  Values<T> quads[kQuads][32];  // by turn, by the lanes that have it, and by their quads

  // The whole warp must call it, and synchronize before the next call.
  template <bool kWhole>
  GOSZ_DEVICE void store(const Course& course, T* array, u32 round, const RowQuad& q, const Values<T>& values) {
    quads[lane() % kQuads][lane() / kQuads * kQuads + q.number % kQuads] = values;
    __syncwarp();
    using Piece = std::conditional_t<kWhole, Values<T>, T>;
    constexpr u32 kPieceLen = sizeof(Piece) / sizeof(T);
    const u32 turn = (round + 1) % kQuads;
    GOSZ_UNROLL
    for (u32 first = 0; first < 32 * kQuadLen; first += 32 * kPieceLen) {
      const u32 i = first + kPieceLen * lane(), owner = i / kLen * kQuads + turn;
      const int x = int(i % kLen) - int(kLen - kQuadLen), left = from_lane(q.left, owner);
      const u32 at = from_lane(q.at, owner) + x * (kWhole ? 1 : course.stride);
      const Piece piece = reinterpret_cast<const Piece*>(quads[turn])[i / kPieceLen];
      if (x < left) *reinterpret_cast<Piece*>(array + at) = piece;
    }
  }
};

}  // namespace causal
}  // namespace gosz
