package adaptive

import "sync"

// A weight is one feature's part of the logarithm of a bit's odds, and the variance of that estimate.
// Both are in 65536ths, and all arithmetic is on integers, so every machine learns the same.
type weight struct{ mean, variance int32 }

const unitBits, unit = 16, 1 << 16

// The logistic function has this many entries to a unit, out to odds of e^±maxLogOdds.
const entryBits, maxLogOdds = 5, 9

var logistic = sync.OnceValue(func() *[2 * maxLogOdds << entryBits]uint16 {
	const scale, ratio = 1 << 30, 1040706261 // e^(−1/32)
	var chances [2 * maxLogOdds << entryBits]uint16
	odds := uint64(scale+ratio) / 2
	for i := range len(chances) / 2 {
		chance := uint16(odds << chanceBits / (odds + scale))
		chances[len(chances)/2-1-i], chances[len(chances)/2+i] = chance, -chance
		odds = odds * ratio / scale
	}
	return &chances
})

// leastVariance keeps a weight moving, since the data changes along an array.
const leastVariance = unit / 256

// learn codes a bit by the sum of some weights, and returns it. It then moves them as a Kalman filter would, the least
// certain the most. So a feature that is rare starts from what the common ones have found.
func (s *stream) learn(isOne bool, weights *[features]*weight) bool {
	var mean, variance int32
	for _, w := range weights {
		mean, variance = mean+w.mean, variance+w.variance
	}
	entry := min(max(int(mean>>(unitBits-entryBits))+len(s.chances)/2, 0), len(s.chances)-1)
	chance := int64(s.chances[entry])
	miss := -chance
	if isOne = s.Bit(isOne, uint32(chance)); isOne {
		miss += 1 << chanceBits
	}
	slope := chance * (1<<chanceBits - chance) >> chanceBits
	damping := int64(1 << 31 / uint32(unit+slope*int64(variance)>>chanceBits)) // in 32768ths
	miss, slope = miss*damping>>15, slope*damping>>15
	for _, w := range weights {
		own := int64(w.variance)
		w.mean += int32((own*miss + 1<<(chanceBits-1)) >> chanceBits)
		w.variance = max(w.variance-int32(own*own*slope>>(unitBits+chanceBits)), leastVariance)
	}
	return isOne
}
