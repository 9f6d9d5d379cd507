// Predictions and contexts, for an encoder and a decoder alike. The twin of wave.go and predict.go.
//
// A lane gets the row above by shuffles, and the other rows from a ring of notes, once a round. All of its taps are
// then in registers.
#pragma once

#include "internal/stage/causal/rows.cuh"

namespace gosz {
namespace causal {

// A round's part of a ring has, for each lane, the notes of the four places that end `lead` places into its quad.
// A ring's size is a power of two.
constexpr u32 kRoundBytes = 32 * sizeof(Quad), kBatchBytes = 32 * sizeof(ans::Steps);

// With 128 registers each, so many threads fill a multiprocessor. Before Ampere a wave needs more, since it has no
// uniform registers, but shared memory has room for few warps in any case.
constexpr u32 kWaveThreads = GOSZ_ARCH >= 800 ? 512 : 256;

// A warp and its stream. A thread block's other warps only help to fill its shared memory.
struct Seat {
  u32 warp, stream;

  GOSZ_DEVICE explicit Seat(const Course& course) : warp(uniform_warp()), stream(blockIdx.x * course.warps + warp) {}
  GOSZ_DEVICE bool has_stream(const Course& course) const { return warp < course.warps && stream < course.streams; }
};

// Calls run(kMasks, kWhole), with the quickest wave that can take the array in hand. The one with masks takes any.
// Values of 64 bits have only that one, since they need half as many rounds for their bytes.
template <class T, class Run>
GOSZ_DEVICE void choose_wave(const ans::Call& call, const Course& course, bool shares_states, Run run) {
  if constexpr (sizeof(T) == 4) {
    if (!any_lane(state_of(call).settings.is_masked || course.far_rings || shares_states)) {
      const bool is_whole = course.is_aligned && u64(call.array) % sizeof(Quad) == 0;
      return is_whole ? run(std::false_type(), std::true_type()) : run(std::false_type(), std::false_type());
    }
  }
  run(std::true_type(), std::false_type());
}

GOSZ_DEVICE int count_in(u32 note) { return signed_low_bits<kCountBits>(note); }
GOSZ_DEVICE float size_in(u32 note) { return fabs(bit_cast<float>(note)); }

// Numbers from 0 up stand for the guess, then its neighbour on the side of the prediction, then the other, and so on.
struct Guess {
  u32 count;
  int side;  // 0 if the prediction is above the count, and otherwise −1
  u32 context;

  // The count must lie within 2^29 of the guess.
  GOSZ_DEVICE u32 number_of(u32 own) const { return distance(int(4 * (own - count) - (side | 1))) / 2; }
  GOSZ_DEVICE u32 count_for(u32 number) const {
    return count - (number >> 1 ^ signed_low_bits<1>(number)) * (side | 1);
  }

  static GOSZ_DEVICE u32 distance(int x) { return x < 0 ? -u32(x) : x; }
};

// What a place turns out to be. One that is foreign, or has no value, has the lane's last count.
struct Outcome {
  u32 count;
  bool is_foreign;
};

// Without kMasks the frame must not be masked. With kWhole, each quad has all of its values or none.
template <int kRank, bool kMasks, bool kWhole>
class Wave {
  static constexpr int kOwn = stencil_of(kRank).own, kRows = stencil_of(kRank).row_count;
  static constexpr int kLead = stencil_of(kRank).lead;
  static constexpr int kBack = 3;  // The windows of the other rows start so many places before the quad.

  const Course& course;
  const Filter* const filters;
  const SetLimits limits;
  const bool is_masked;
  u8* const rings;
  u32 now;  // where in those the lane's notes of this round go
  const u32 row, lane_above;

  // These windows move on by a quad in each round.
  int own[kOwn + kQuadLen] = {}, rows[kMaxRows][kBack + 2 * kQuadLen] = {};
  float behind[1 + 2 * kQuadLen] = {};  // from the place before the quad
  u32 notes[2 * kQuadLen] = {};         // from the quad before

  float trail = 0;
  u32 own_marks = 0, row_marks[2] = {};  // of the places that have come, the newest lowest

  // A row's last place stands for those after it.
  template <int kRow, int kX>
  GOSZ_DEVICE int near(bool is_last) const {
    if constexpr (kRow == kOwnRow) {
      return own[kOwn + kX];
    } else {
      return kX >= kQuadLen && is_last ? rows[kRow][kBack + kQuadLen - 1] : rows[kRow][kBack + kX];
    }
  }

  template <int kWitness, int kX>
  GOSZ_DEVICE int witness(bool is_last) const {
    constexpr Spot spot = stencil_of(kRank).witnesses[kWitness];
    return near<spot.row, spot.x + kX>(is_last);
  }

  // Brings the windows of all rows but the first up to kLead places past the quad.
  GOSZ_DEVICE void load_rows(const Filter& f, bool is_first) {
    __syncwarp();  // The other lanes' notes of the last round are then in the ring.
    each<kRows>([&](auto index) {
      constexpr int r = decltype(index)::value;
      constexpr Row other = stencil_of(kRank).rows[r];
      if constexpr (r > 0) {
        // A class that lacks the row gives it no weight, so any notes will do.
        const int lanes_back = other.dy - (kRank == 2 && int(row) < other.dy ? int(course.pitch) : 0);
        const u32 back = (32 * (other.dz * int(course.quads) + other.dy - 1) + lanes_back) * int(sizeof(Quad));
        const Quad four = *reinterpret_cast<const Quad*>(rings + select_bits(course.ring_size - 1, now - back, now));
        GOSZ_UNROLL
        for (int k = 0; k < kQuadLen; k++) {
          float& sum = behind[1 + kLead + k];
          rows[r][kBack + kLead + k] = count_in(four.w[k]);
          if constexpr (r < kSizeRows) sum = fma(f.size_weights[r], size_in(four.w[k]), sum);
          if constexpr (r == 1) row_marks[1] = __funnelshift_l(four.w[k], row_marks[1], 1);
        }
      }
      GOSZ_UNROLL
      for (int k = 0; k < kBack; k++) rows[r][k] = is_first ? rows[r][kBack] : rows[r][k];
    });
    if (is_first) behind[0] = behind[1], trail = kRank == 1 ? 0 : behind[1] * f.edge_scale;
  }

  GOSZ_DEVICE u32 choose_filter(u32 row_class) const {
    u32 variation = 0;
    each<kPairs>([&](auto k) {
      constexpr Spot a = stencil_of(kRank).pairs[decltype(k)::value][0];
      constexpr Spot b = stencil_of(kRank).pairs[decltype(k)::value][1];
      variation = __sad(near<a.row, a.x>(false), near<b.row, b.x>(false), variation);
    });
    const u32 of_set = pinned(kInner + limits.set_of(variation));
    return row_class == kInner ? of_set : row_class;
  }

  // Returns the sum of a place's taps on the other rows.
  template <int kX>
  GOSZ_DEVICE u32 far_sum(const int (&taps)[kMaxTaps], bool is_last) const {
    u32 sum = 0;
    each<kRows>([&](auto index) {
      // The row above comes last, since the lane may still be waiting for it.
      constexpr int r = kRows - 1 - decltype(index)::value, first = stencil_of(kRank).first_tap(r);
      constexpr int left = stencil_of(kRank).rows[r].left, right = stencil_of(kRank).rows[r].right;
      each<left + 1 + right>(
          [&](auto k) { sum += u32(taps[first + k]) * near<r, kX - left + decltype(k)::value>(is_last); });
    });
    return sum;
  }

  // Returns the bits of the mean size of the residuals around a place, plus a 16th of a step.
  template <int kX>
  GOSZ_DEVICE u32 mean_size(const Filter& f, bool is_last) const {
    const float beside = behind[kX] + (kX == kQuadLen - 1 && is_last ? behind[kX + 1] : behind[kX + 2]);
    return bit_cast<u32>(fma(f.trail_weight, trail, kRank == 1 ? 1.f : fma(beside, 0.5f, behind[kX + 1] + 1)));
  }

  // Returns a bit for the place before and for each witness, if it has a mark. Higher bits mean nothing.
  template <int kX>
  GOSZ_DEVICE u32 marks_around(bool is_last) const {
    if constexpr (kRank == 1) return own_marks;
    // The row above has come as far as three places on, and the slab behind as far as the place after the quad.
    const u32 second =
        kRank == 3 ? row_marks[1] << 2 >> (kQuadLen - kX) : row_marks[0] >> (kX == kQuadLen - 1 && is_last ? 1 : 0);
    return select_bits(1, own_marks, select_bits(2, row_marks[0] >> 2, second));
  }

  // `sum` is the prediction in 4,096ths.
  template <int kX>
  GOSZ_DEVICE Guess guess(u32 sum, const Filter& f, const RowQuad& q, bool is_edge, bool is_last) const {
    const int before = own[kOwn + kX - 1], a = witness<0, kX>(is_last), b = witness<1, kX>(is_last);
    const bool is_flat = can_be_flat<kRank>(q.row_class) & !is_edge & (a == before) & (b == before);
    const bool lacks = q.lacks<kWhole>(kX);
    // Counts wrap, so the guess is the one nearest to the lane's last.
    u32 count = last + (int(sum - last * kOne + kOne / 2) >> kWeightBits), marked = 0;
    if constexpr (kMasks) {
      const u32 neighbours = neighbours_of<kRank>(q.row_class);
      const u32 heeded = !is_masked ? 0 : is_edge ? neighbours & ~1 : neighbours;
      const u32 marks = marks_around<kX>(is_last), clean = ~marks & heeded;
      marked = marks & heeded;
      const int copied = clean & 1 ? before : clean & 2 ? a : clean & 4 ? b : before;
      if (is_flat | (marked != 0)) count = last + count_in(copied - last);
      if (lacks) count = last;
    } else {
      if (is_flat | lacks) count = last;
    }
    const int fraction = int(sum - count * kOne);
    const u32 size = mean_size<kX>(f, is_last), lean = lesser(3 * Guess::distance(fraction) >> (kWeightBits - 1), 2u);
    const u32 grade =
        pinned(is_flat ? lesser((size >> 23) - 127, kFlatGrades - 1) : (size >> 22) - 2 * 127 + kFlatGrades);
    const u32 most = kMasks && is_masked ? kMaskContexts : kContexts - 1;
    const u32 context = lesser(3 * grade + lean, lesser(grade + 2 * kLeaningGrades, most));
    return {count, fraction >> 31, lacks ? kContexts : marked ? kMaskContexts + marked : context};
  }

  // Hands a place's note to the lane below, and takes that of the lane above.
  template <int kX>
  GOSZ_DEVICE void pass_on(u32 note, const Filter& f) {
    const u32 above = from_lane(notes[kQuadLen + kX] = note, lane_above);
    float& sum = behind[1 + kQuadLen + kX];
    rows[0][kBack + kQuadLen + kX] = count_in(above);
    sum = kX < kLead ? fma(f.size_weights[0], size_in(above), sum) : f.size_weights[0] * size_in(above);
    row_marks[0] = __funnelshift_l(above, row_marks[0], 1);
    if constexpr (kX + 1 == kLead) {
      // In a plane, a lane that has no track may have looked at this round's part of the ring.
      if (kRank == 2) __syncwarp();
      *reinterpret_cast<Quad*>(rings + now) = {notes[kLead], notes[kLead + 1], notes[kLead + 2], notes[kLead + 3]};
    }
  }

  GOSZ_DEVICE void move_on() {
    now = select_bits(course.ring_size - 1, now + kRoundBytes, now);
    each<kOwn>([&](auto k) { own[k] = own[k + kQuadLen]; });
    each<kRows>([&](auto r) { each<kBack + kQuadLen>([&](auto k) { rows[r][k] = rows[r][k + kQuadLen]; }); });
    each<1 + kQuadLen>([&](auto k) { behind[k] = behind[k + kQuadLen]; });
    each<kQuadLen>([&](auto k) { notes[k] = notes[k + kQuadLen], behind[1 + kQuadLen + k] = 0; });
  }

 public:
  u32 last = 0;  // the low bits of the lane's last count

  // Only a wave with kMasks can have its ring in the scratch memory, since that takes wider addresses.
  GOSZ_DEVICE Wave(const ans::Call& call, const Course& course, const Filters& filters, u8* shared_rings, Seat seat)
      : course(course),
        filters(filters.of),
        limits(state_of(call).settings.variations),
        is_masked(state_of(call).settings.is_masked),
        rings(kMasks && course.far_rings ? static_cast<u8*>(call.scratch) + u64(course.far_rings) * kBatchBytes
                                         : shared_rings),
        now((kMasks && course.far_rings ? seat.stream : seat.warp) * course.ring_size + u32(sizeof(Quad)) * lane()),
        row(lane() % course.pitch),
        lane_above(pinned((lane() - 1 + (kRank == 2 && row == 0 ? course.pitch : 0)) % 32)) {
    GOSZ_NO_UNROLL
    for (u32 at = 0; at < course.ring_size; at += kRoundBytes) *reinterpret_cast<Quad*>(rings + now + at) = {};
  }

  // Calls settle(x, guess) for each place of the lane's quad, which returns its outcome. The whole warp must call it.
  template <class Settle>
  GOSZ_DEVICE void round(const RowQuad& q, Settle settle) {
    const bool is_first = q.number == 0, is_last = q.number + 1 == course.quads;
    const Filter f = filters[q.row_class];
    load_rows(f, is_first);
    const Filter chosen = filters[choose_filter(q.row_class)];
    u32 edge_sum = 0, next_sum = far_sum<0>(chosen.taps, is_last);
    each<kRows>([&](auto r) { edge_sum += u32(f.edge[r]) * rows[r][kBack]; });
    each<kQuadLen>([&](auto place) {
      constexpr int x = decltype(place)::value;
      constexpr float decay = stencil_of(kRank).decay;
      const bool is_edge = x == 0 && is_first;
      u32 sum = next_sum;
      GOSZ_UNROLL
      for (int k = kOwn - 1; k >= 0; k--) sum += u32(chosen.taps[k]) * own[kOwn + x - 1 - k];
      if (is_edge) sum = edge_sum;
      const Guess g = guess<x>(sum, f, q, is_edge, is_last);

      // This fills the time that a decoder waits for its tables.
      if constexpr (x + 1 < kQuadLen) next_sum = pinned(far_sum<x + 1>(chosen.taps, is_last));
      const Outcome outcome = settle(place, g);
      last = outcome.count;

      // Only marks are read from a note's sign, so without masks it may stay that of the miss.
      const bool has_mark = kMasks && is_masked && outcome.is_foreign;
      const u32 count = has_mark ? g.count : last;
      const float miss = float(int(count * kOne - sum) | 1);
      const float marked = !kMasks ? miss : has_mark ? -fabs(miss) : fabs(miss);
      const u32 note = select_bits((1 << kCountBits) - 1, count, bit_cast<u32>(marked));
      own[kOwn + x] = count_in(count);
      GOSZ_UNROLL
      for (int k = 0; k < kOwn; k++) own[k] = is_edge ? own[kOwn] : own[k];
      trail = fma(trail, decay, size_in(note));
      own_marks = __funnelshift_l(note, own_marks, 1);
      if constexpr (kRank > 1) pass_on<x>(note, f);
    });
    move_on();
  }
};

}  // namespace causal
}  // namespace gosz
