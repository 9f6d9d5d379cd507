package simd

// Taps are a filter for 32 lanes of a history. A tap's weight in a lane is the lane's own, plus that of the lane's set.
type Taps struct {
	LaneWeights [16][32]int32
	SetWeights  [16][8]int32
	Back        [16]int32
	Len         int
}

// Apply sets each lane's sum, which may wrap. The lanes start at history[now].
func (t *Taps) Apply(sums *[32]int32, history []int32, now int, sets *[32]int32) {
	if Enabled {
		applyTaps(at(sums), at(&history[now]), at(t), at(sets), t.Len)
		return
	}
	*sums = [32]int32{}
	for tap, back := range t.Back[:t.Len] {
		for lane, x := range history[now-int(back):][:32] {
			sums[lane] += x * (t.LaneWeights[tap][lane] + t.SetWeights[tap][sets[lane]%8])
		}
	}
}

// Pairs are a filter whose taps are the means of two values. The first pair takes the weight that the others leave.
type Pairs[T float] struct {
	distances [][2]int
	weights   []T
}

// Add appends a pair.
func (p *Pairs[T]) Add(distances [2]int, weight T) {
	p.distances, p.weights = append(p.distances, distances), append(p.weights, weight)
}

// Nearest returns the distances of the first pair, if there is one.
func (p *Pairs[T]) Nearest() (distances [2]int) {
	if len(p.distances) > 0 {
		distances = p.distances[0]
	}
	return distances
}

// Apply filters n values, from src[start] on. It gives zero if there are no pairs, or if a result is not finite.
// Both slices must have room for 32 values more, and it may write those of dst.
func (p *Pairs[T]) Apply(dst, src []T, start, n int) {
	switch {
	case len(p.weights) == 0:
		clear(dst[:n])
	case Enabled && isSingle[T]():
		applyPairs32(at(&dst[0]), at(&src[start]), n, at(&p.distances[0]), at(&p.weights[0]), len(p.weights))
	case Enabled:
		applyPairs64(at(&dst[0]), at(&src[start]), n, at(&p.distances[0]), at(&p.weights[0]), len(p.weights))
	default:
		for i := range dst[:n] {
			sumOf := func(d [2]int) T { return src[start+i+d[0]] + src[start+i+d[1]] }
			var change T
			base := sumOf(p.distances[0])
			for k := 1; k < len(p.weights); k++ {
				change += T(p.weights[k] * (sumOf(p.distances[k]) - base))
			}
			if dst[i] = (base + change) / 2; dst[i]-dst[i] != 0 {
				dst[i] = 0
			}
		}
	}
}
