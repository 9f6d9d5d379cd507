package codectest

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/simd"
	"github.com/gosz/gosz/internal/frame"
)

func (s Suite) checkThreadCount(t *testing.T) {
	shape := codec.Shape{40, 100, 130}
	in := recipe{
		value: masked(smooth(shape, 0.01), 130, constant(math.NaN())), bound: 1e-3,
	}.input(codec.Float32, shape, 1)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	alone, _ := s.roundTrip(t, host{s}, in)
	runtime.GOMAXPROCS(7)
	together, _ := s.roundTrip(t, host{s}, in)
	requireSameBytes(t, alone, together, "the frame depends on the thread count")
}

func (s Suite) checkPlainTwins(t *testing.T) {
	if !simd.Enabled {
		t.Skip("the vector code does not run here")
	}
	defer func() { simd.Enabled = true }()
	for _, in := range slices.Concat(hardValues(), specialValues(), randomInputs(24)) {
		simd.Enabled = true
		frame, decoded := s.roundTrip(t, host{s}, in)
		simd.Enabled = false
		plainFrame, plainDecoded := s.roundTrip(t, host{s}, in)
		requireSameBytes(t, plainFrame, frame, in.name+": the frame depends on the vector code")
		requireSameBytes(t, plainDecoded.Data, decoded.Data, in.name+": the values depend on the vector code")
	}
}

func (s Suite) checkMaskCost(t *testing.T) {
	if s.Codec.Info().Lossless {
		t.Skip("the rule is for lossy codecs")
	}
	shape := codec.Shape{256, 384}
	field := smooth(shape, 0.01)
	whole, _ := s.roundTrip(t, host{s}, recipe{value: field, bound: 1e-3}.input(codec.Float32, shape, 1))
	for _, fill := range []float64{math.NaN(), -999, 9.97e36} {
		land := recipe{value: masked(field, shape[1], constant(fill)), bound: 1e-3, fills: []float64{fill}}
		frame, _ := s.roundTrip(t, host{s}, land.input(codec.Float32, shape, 1))
		assert.Less(t, len(frame), len(whole)+shape.Len()/8, "a mask of %v costs a bit a point or more", fill)
	}
}

// checkTwice overwrites part of a decoded array, as a store does, and compresses it again.
func (s Suite) checkTwice(t *testing.T) {
	if !s.Codec.Info().Repeatable() {
		t.Skip("the rule is for dual quantization")
	}
	for i, in := range append(hardValues(), specialValues()...) {
		t.Run(in.name, func(t *testing.T) {
			original := in.array
			first, once := s.roundTrip(t, host{s}, in)
			cut := len(once.Data) / 3 &^ 7
			copy(once.Data[:cut], generate(once.Type, once.Shape, 1, []source{anyBits, noise}[i%2]).Data)
			in.array = once
			_, twice := s.roundTrip(t, host{s}, in)
			original.Data, once.Data, twice.Data = original.Data[cut:], once.Data[cut:], twice.Data[cut:]
			require.NoError(t, CheckValues(original, twice, in.bound, in.fills), "the second trip adds error")

			// Only a value that was clamped to an end of the range may move.
			f, err := frame.Parse(first)
			require.NoError(t, err)
			for k := range len(once.Data) / once.Type.Size() {
				if x := once.At(k); x == f.Trailer.Range.Min || x == f.Trailer.Range.Max {
					once.Set(k, twice.At(k))
				}
			}
			requireSameBytes(t, once.Data, twice.Data, "values changed on their second trip")
		})
	}
}

func damageInputs() []input {
	var inputs []input
	for i, shape := range layouts {
		field := sprinkled(masked(smooth(shape, 0.01), shape[len(shape)-1], constant(math.NaN())), 0.003, anyBits)
		inputs = append(inputs, recipe{name: "mask", value: field, bound: 1e-3}.input(types[i%2], shape, 1))
	}
	sparse := recipe{name: "sparse", value: sprinkled(constant(1), 0.002, noise), bound: 1e-2}
	return append(inputs, sparse.input(codec.Float32, layouts[2], 1))
}

// checkDamage wants an error for any damage to a frame that has its checksum. Behind a checksum that agrees with the
// damage, a decoder need only be safe, and a device must reach the same verdict as the CPU.
func (s Suite) checkDamage(t *testing.T, b backend) {
	for _, in := range damageInputs() {
		t.Run(in.name, func(t *testing.T) {
			data, _ := s.roundTrip(t, b, in)
			f, err := frame.Parse(data)
			require.NoError(t, err)
			_, headerSize, err := frame.ParseHeader(data)
			require.NoError(t, err)
			for _, size := range []int{
				0, 3, headerSize - 4, headerSize, headerSize + 4, len(data) / 8 * 4, len(data) - 4,
			} {
				require.ErrorIs(t, b.decode(dirtyLike(in.array), data[:size:size]), codec.ErrCorrupt, "cut at %d bytes",
					size)
			}
			r := rand.New(rand.NewPCG(5, 8))
			// The bound, the start of the payload, anywhere, and each word of the trailer.
			places := []int{boundAt, headerSize, headerSize + r.IntN(len(f.Payload)), len(data) / 2}
			for word := range 7 {
				places = append(places, len(data)-4*(word+1)+r.IntN(2))
			}
			for _, at := range places {
				flipped := bytes.Clone(data)
				flipped[at] ^= 1
				require.ErrorIs(t, b.decode(dirtyLike(in.array), flipped), codec.ErrCorrupt, "a flip in byte %d", at)
			}
			for trial := range 32 {
				spoiled := f
				spoiled.Payload = damage(f.Payload, r)
				damaged, err := spoiled.Append(nil)
				require.NoError(t, err)
				err, errCPU := b.decode(dirtyLike(in.array), damaged), host{s}.decode(dirtyLike(in.array), damaged)
				require.Equal(t, errCPU == nil, err == nil, "trial %d: %v, but on the CPU %v", trial, err, errCPU)
				if err != nil {
					require.ErrorIs(t, err, codec.ErrCorrupt, "trial %d", trial)
				}
			}
		})
	}
}

// boundAt is where a frame states its bound.
const boundAt = 16

// damage returns a spoiled copy of a payload. It favours the start, where tables and offsets lie.
func damage(payload []byte, r *rand.Rand) []byte {
	payload = bytes.Clone(payload)
	at := int(math.Pow(float64(len(payload)), r.Float64())) - 1
	run := payload[at:min(at+1<<r.IntN(9), len(payload))]
	switch r.IntN(6) {
	case 0:
		clear(payload[at:])
	case 1:
		copy(run, bytes.Repeat([]byte{0xff}, len(run)))
	case 2:
		for i := range run {
			run[i] = byte(r.Uint32())
		}
	case 3:
		return payload[:at&^3]
	default:
		payload[at] ^= 1 << r.IntN(8)
	}
	return payload
}

func (s Suite) checkGoroutines(t *testing.T, b backend) {
	inputs := randomInputs(6)
	faults := make([]error, len(inputs))
	var all sync.WaitGroup
	for i, in := range inputs {
		want, err := host{s}.encode(in.array, in.params())
		require.NoError(t, err)
		all.Go(func() {
			frame, err := b.encode(in.array, in.params())
			if err == nil && !bytes.Equal(want, frame) {
				err = errors.New("the frame differs from one that was made alone")
			}
			decoded := dirtyLike(in.array)
			faults[i] = errors.Join(err, b.decode(decoded, want), CheckValues(in.array, decoded, in.bound, in.fills))
		})
	}
	all.Wait()
	require.NoError(t, errors.Join(faults...))
}
