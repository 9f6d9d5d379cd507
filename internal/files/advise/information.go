package advise

import (
	"math"
	"slices"

	"github.com/gosz/gosz/codec"
)

// A bit's real information is its mutual information with the same bit of the neighbouring value. What a neighbour
// does not share is noise. See Klöwer and others, Nature Computational Science 1 (2021).

// keptShare is how much of a field's real information the bits that count must hold.
const keptShare = 0.99

// A format is the layout of a float.
type format struct{ exponentBits, mantissaBits int }

var single, double = format{8, 23}, format{11, 52}

func (f format) width() int { return 1 + f.exponentBits + f.mantissaBits }

// word returns the bits of x, with the exponent as a sign and a magnitude. With its usual bias, all of its bits would
// flip together between 1 and 2, and count for as many times the information.
func (f format) word(x float64) uint64 {
	word := math.Float64bits(x)
	if f == single {
		word = uint64(math.Float32bits(float32(x)))
	}
	mask, sign := uint64(1)<<f.exponentBits-1, uint64(1)<<(f.exponentBits-1)
	exponent := int(word>>f.mantissaBits&mask) - int(sign-1)
	signed := uint64(exponent)
	if exponent < 0 {
		signed = sign | uint64(-exponent)
	}
	return word&^(mask<<f.mantissaBits) | signed<<f.mantissaBits
}

// round returns x with so many bits of its mantissa, as BitRound leaves it.
func round(x float64, keep int) float64 {
	fraction, exponent := math.Frexp(x)
	return math.Ldexp(math.RoundToEven(math.Ldexp(fraction, keep+1)), exponent-keep-1)
}

// bitCounts counts how often each bit of some words is set. It tallies their bytes, which is eight times less work.
type bitCounts [8][256]int

func (c *bitCounts) add(word uint64, width int) {
	for i := range width / 8 {
		c[i][byte(word>>(8*i))]++
	}
}

func (c *bitCounts) ones(bit int) (n float64) {
	for value, count := range c[bit/8] {
		n += float64(count * (value >> (bit % 8) & 1))
	}
	return n
}

// pairs is the counts for the valid neighbours along one axis.
type pairs struct {
	format
	count               int
	first, second, both bitCounts
}

func (p *pairs) add(box Box, axis int) {
	stride, width := box.Shape[axis+1:].Len(), p.width()
	for line := range slices.Chunk(box.Values, stride*box.Shape[axis]) {
		for i, y := range line[stride:] {
			if x := line[i]; x == x && y == y {
				a, b := p.word(x), p.word(y)
				p.first.add(a, width)
				p.second.add(b, width)
				p.both.add(a&b, width)
				p.count++
			}
		}
	}
}

// information returns that of each bit, from the sign down, with zero for what is not significant.
func (p *pairs) information() []float64 {
	n, all := float64(p.count), make([]float64, p.width())
	for i := range all {
		bit := len(all) - 1 - i
		a, b, both := p.first.ones(bit), p.second.ones(bit), p.both.ones(bit)
		all[i] = entropy(a, n-a) + entropy(b, n-b) - entropy(both, a-both, b-both, n-a-b+both)
	}
	// Fair coins show so much by chance, once in a hundred samples of this size.
	const deviations = 2.576
	lean := min(deviations/2/math.Sqrt(n), 0.5)
	least := 1 - entropy(0.5+lean, 0.5-lean)
	// What the last bits show is the trace of an earlier rounding, and no bit counts unless it stands out from that.
	least = max(least, 1.5*significant(slices.Max(all[len(all)-4:]), least))
	for i := range all {
		all[i] = significant(all[i], least)
	}
	return all
}

func significant(information, least float64) float64 {
	if information > least {
		return information
	}
	return 0
}

// entropy returns the bits of a choice between outcomes that have these weights.
func entropy(weights ...float64) (h float64) {
	total := sum(weights)
	for _, weight := range weights {
		if weight > 0 {
			h -= float64(weight / total * math.Log2(weight/total))
		}
	}
	return h
}

func sum(numbers []float64) (total float64) {
	for _, x := range numbers {
		total += x
	}
	return total
}

// bitsToKeep returns how many bits of the mantissa hold the real information along the sample's two fastest axes.
// It returns −1 if no bit has any.
func (s Sample) bitsToKeep() int {
	keep := -1
	for _, axis := range MapAxes(s.Boxes[0].Shape) {
		p := pairs{format: s.format()}
		for _, box := range s.Boxes {
			p.add(box, axis)
		}
		if p.count == 0 {
			continue
		}
		all := p.information()
		total, held := sum(all), 0.0
		for i, information := range all {
			if held += information; held > keptShare*total {
				keep = max(keep, i-p.exponentBits, 0)
				break
			}
		}
	}
	return keep
}

// MapAxes returns the two fastest axes that are longer than one, the fastest first.
func MapAxes(shape codec.Shape) (axes []int) {
	for axis, extent := range slices.Backward(shape) {
		if extent > 1 && len(axes) < 2 {
			axes = append(axes, axis)
		}
	}
	return axes
}
