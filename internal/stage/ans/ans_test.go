package ans_test

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/stage/ans"
)

var (
	widths = []uint8{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 2, 3, 4, 5, 9, 14, 15, 32, 64}
	kinds  = []ans.Kind{
		{Alphabet: ans.Numbers(widths, 17), Pitch: 23, Defaults: []uint8{5, 15, 20, 30}},
		{Alphabet: ans.Quads(), Pitch: 81, Defaults: []uint8{9, 16}},
	}
)

// A script is steps as a predictor thinks of them.
type script struct {
	layout  ans.Layout
	listing ans.Listing
	runs    [][]step
}

type step struct {
	contexts, outputs [ans.Lanes]uint32
	marked            uint32
	rest              [ans.Lanes]uint64
	restWidths        [ans.Lanes]uint8
}

// describe returns a symbol's raw bits, and whether it is marked.
func describe(context, symbol int) (width uint8, isMarked bool) {
	if context < len(kinds[0].Defaults) {
		return widths[symbol], widths[symbol] > ans.StepBits
	}
	for ; symbol > 0; symbol /= 3 {
		width, isMarked = width+uint8(min(symbol%3, 1)), isMarked || symbol%3 == 2
	}
	return width, isMarked
}

// newScript makes runs of random symbols, whose mean is about `spread`.
func newScript(seed uint64, l ans.Layout, runs, steps int, spread float64) *script {
	l.Kinds, l.ModelRecords = kinds, 3
	r, s := rand.New(rand.NewPCG(seed, 1)), &script{layout: l}
	s.listing = ans.Listing{Model: [][]uint32{{}, {r.Uint32(), 5}, {1}}, Streams: 1 + r.IntN(l.Streams)}
	for i := range runs {
		run := ans.Run{Group: r.IntN(l.Groups), Section: i * l.Sections / runs}
		own := make([]step, r.IntN(steps)+steps/2)
		for k := range own {
			at := &own[k]
			for lane := range ans.Lanes {
				context := r.IntN(l.Contexts() + 1)
				if context == l.Contexts() || l.Lanes > 0 && lane >= l.Lanes {
					at.contexts[lane], run.Steps = uint32(l.Contexts()+lane%3*1000), append(run.Steps, l.FirstRaw())
					continue
				}
				symbol := int(r.ExpFloat64()*spread) % []int{len(widths), 81}[context/4]
				width, isMarked := describe(context, symbol)
				raw := r.Uint64() & (1<<width - 1)
				at.contexts[lane], at.outputs[lane] = uint32(context), uint32(symbol)<<4|uint32(raw%16)
				if at.rest[lane], at.restWidths[lane] = raw>>4, max(width, 4)-4; isMarked {
					at.marked |= 1 << lane
				}
				run.Steps = append(run.Steps, ans.Step(l.Entry(context)+uint16(symbol), uint32(raw), width))
			}
			run.Steps = ans.AppendRaw(run.Steps, l.FirstRaw(), &at.rest, &at.restWidths)
		}
		s.listing.Runs, s.runs = append(s.listing.Runs, run), append(s.runs, own)
	}
	return s
}

// follow takes the runs of so many sections, and reports whether each step was the script's.
func (s *script) follow(in *ans.Streams, sections int) bool {
	isSame := true
	for i, run := range s.listing.Runs {
		if run.Section >= sections {
			continue
		}
		d := &in.Decoders[i%len(in.Decoders)]
		d.Enter(run.Group, run.Section)
		for _, want := range s.runs[i] {
			got := step{contexts: want.contexts, restWidths: want.restWidths}
			got.marked = d.Steps(got.outputs[:], got.contexts[:])
			d.Raw(&got.rest, &got.restWidths)
			isSame = isSame && got == want
		}
	}
	return isSame
}

// eachTwin runs f with the assembly, if there is any, and without.
func eachTwin(f func()) {
	defer func(was bool) { simd.Enabled = was }(simd.Enabled)
	f()
	simd.Enabled = false
	f()
}

func scripts() (all []*script) {
	for i, values := range []int{100, 1 << 18, 1 << 23} {
		for k, spread := range []float64{0, 0.15, 1, 4, 40} {
			for _, lanes := range []int{0, 2, 12, 16} {
				l := ans.Layout{
					Groups: 1 + k%3, Sections: 1 + (i+k)%4, Streams: 1 + k%2*4, Values: values, Lanes: lanes,
				}
				all = append(all, newScript(uint64(len(all)), l, 9, 3+20*(len(all)%3), spread))
			}
		}
	}
	return all
}

func TestStepsComeBackFromBothTwins(t *testing.T) {
	for i, s := range scripts() {
		want := s.layout.Encode(nil, s.listing)
		ends, err := s.layout.SectionEnds(want)
		require.NoError(t, err)
		require.Len(t, want, ends[len(ends)-1])
		eachTwin(func() {
			require.Equal(t, want, s.layout.Encode(nil, s.listing), "script %d", i)
			for section, end := range ends {
				in, err := s.layout.Open(want[:end], section+1)
				require.NoError(t, err)
				require.Equal(t, s.listing.Model, in.Model)
				require.True(t, s.follow(in, section+1), "script %d", i)
				require.NoError(t, in.Check())
				in.Close()
			}
		})
	}
}

func TestStepsComeBackFromTheirNumbers(t *testing.T) {
	for i, s := range scripts() {
		in := s.layout.Replay(nil, s.layout.Numbers(s.listing))
		require.True(t, s.follow(in, s.layout.Sections), "script %d", i)
		require.NoError(t, in.Check())
	}
}

// geometric returns one run of numbers whose entropy is two bits.
func geometric(values int) (*ans.Layout, ans.Listing) {
	l := &ans.Layout{Kinds: kinds, Groups: 1, Sections: 1, Streams: 1, Values: values}
	r, steps := rand.New(rand.NewPCG(1, 2)), make([]uint16, values)
	for i := range steps {
		steps[i] = l.Entry(1) + uint16(min(bits.TrailingZeros64(r.Uint64()), 7))
	}
	return l, ans.Listing{Streams: 1, Runs: []ans.Run{{Steps: steps}}}
}

func TestAStreamComesNearItsEntropyAtEverySize(t *testing.T) {
	for values := 256; values <= 1<<18; values *= 4 {
		l, listing := geometric(values)
		counts, entropy := map[uint16]float64{}, 0.0
		for _, step := range listing.Runs[0].Steps {
			counts[step]++
		}
		for _, count := range counts {
			entropy += count * math.Log2(float64(values)/count) / 8
		}
		most := 1.015*entropy + 20
		if values <= 1<<13 {
			most += 24.0 / 256 * entropy // Short arrays have more states, for speed.
		}
		assert.Less(t, float64(len(l.Encode(nil, listing))), most, "%d values", values)
	}
}

func TestStreamsOfTheLikeliestSymbolTakeNoBytes(t *testing.T) {
	l := ans.Layout{Kinds: kinds, Groups: 1, Sections: 1, Streams: 40, Values: 1 << 23}
	same := ans.Run{Steps: slices.Repeat([]uint16{l.Entry(2) + 3}, 100*ans.Lanes)}
	assert.LessOrEqual(t, len(l.Encode(nil, ans.Listing{Streams: 40, Runs: slices.Repeat([]ans.Run{same}, 40)})), 24)
}

func FuzzOpen(f *testing.F) {
	all := scripts()
	for i := 0; i < len(all); i += 7 {
		data := all[i].layout.Encode(nil, all[i].listing)
		for _, at := range []int{0, 1, 3, 9, len(data) / 2, len(data) - 3} {
			damaged := slices.Clone(data)
			damaged[at] ^= 0x14
			f.Add(uint8(i), damaged)
		}
	}
	f.Fuzz(func(t *testing.T, number uint8, data []byte) {
		s := all[int(number)%len(all)]
		var errs []bool
		eachTwin(func() {
			in, err := s.layout.Open(data, s.layout.Sections)
			if err == nil {
				s.follow(in, s.layout.Sections)
				err = in.Check()
				in.Close()
			}
			if errs = append(errs, err != nil); err != nil {
				require.ErrorIs(t, err, codec.ErrCorrupt)
			}
		})
		require.Equal(t, errs[0], errs[1], "the twins disagree")
	})
}

func BenchmarkSteps(b *testing.B) {
	for _, values := range []int{1 << 10, 1 << 12, 1 << 13, 1 << 14, 1 << 16} {
		l, listing := geometric(values)
		data, contexts := l.Encode(nil, listing), slices.Repeat([]uint32{1}, ans.Lanes)
		b.Run(fmt.Sprint("encode/", values), func(b *testing.B) {
			b.SetBytes(int64(4 * values))
			for b.Loop() {
				l.Encode(data[:0], listing)
			}
		})
		b.Run(fmt.Sprint("decode/", values), func(b *testing.B) {
			b.SetBytes(int64(4 * values))
			out := make([]uint32, ans.Lanes)
			for b.Loop() {
				in, err := l.Open(data, 1)
				require.NoError(b, err)
				for range values / ans.Lanes {
					in.Decoders[0].Steps(out, contexts)
				}
				in.Close()
			}
		})
	}
}
