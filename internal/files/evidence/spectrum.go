package evidence

import (
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/stat"
)

// segmentLens are the lengths that a spectrum's segments may have, the best first.
var segmentLens = [...]int{1024, 512, 256, 128, 64, 32, 16}

// validRuns yields the start and the length of each run of a row that has no missing value.
func validRuns(row []float64) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for start := 0; start < len(row); {
			n := slices.IndexFunc(row[start:], math.IsNaN)
			if n < 0 {
				n = len(row) - start
			}
			if n > 0 && !yield(start, n) {
				return
			}
			start += n + 1
		}
	}
}

// coverage is how many values the segments of each length would hold.
type coverage [len(segmentLens)]int

func (c *coverage) add(row []float64) {
	for _, n := range validRuns(row) {
		for k, length := range segmentLens {
			c[k] += n / length * length
		}
	}
}

// segmentLen returns the longest that fits between the masks often enough to speak for so many values, or zero.
func (c *coverage) segmentLen(values int) int {
	if k := slices.IndexFunc(c[:], func(covered int) bool { return 3*covered >= values }); k >= 0 {
		return segmentLens[k]
	}
	return 0
}

// spectra are sums of power along the rows, by Welch's method: in segments without their means, under a Hann window.
type spectra struct {
	segments int
	power    [3][]float64 // of the original, the copy and the error, by frequency

	fft             *fourier.FFT
	window, segment []float64
	terms           [2][]complex128
}

func newSpectra(n int) *spectra {
	s := &spectra{fft: fourier.NewFFT(n), segment: make([]float64, n)}
	for i := range n {
		s.window = append(s.window, 0.5-0.5*math.Cos(2*math.Pi*float64(i)/float64(n)))
	}
	for k := range s.power {
		s.power[k] = make([]float64, n/2+1)
	}
	return s
}

func (s *spectra) add(xs, errors []float64) {
	n := len(s.window)
	for start, length := range validRuns(xs) {
		for at := start; at+n <= start+length; at += n {
			s.terms[0], s.terms[1] = s.transform(s.terms[0], xs[at:at+n]), s.transform(s.terms[1], errors[at:at+n])
			for f, original := range s.terms[0] {
				miss := s.terms[1][f]
				for k, term := range [...]complex128{original, original + miss, miss} {
					s.power[k][f] += real(term)*real(term) + imag(term)*imag(term)
				}
			}
			s.segments++
		}
	}
}

func (s *spectra) transform(dst []complex128, values []float64) []complex128 {
	mean := stat.Mean(values, nil)
	for i, x := range values {
		s.segment[i] = (x - mean) * s.window[i]
	}
	return s.fft.Coefficients(dst, s.segment)
}

func (s *spectra) merge(o *spectra) {
	s.segments += o.segments
	for k, power := range o.power {
		for f, p := range power {
			s.power[k][f] += p
		}
	}
}

// density returns one of the three as a one-sided density, at the frequency f over the segments' length.
func (s *spectra) density(k, f int) float64 {
	const windowPower = 3.0 / 8 // the mean of its square
	return 2 * s.power[k][f] / (windowPower * float64(len(s.window)*s.segments))
}
