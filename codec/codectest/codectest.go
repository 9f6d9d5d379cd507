// Package codectest checks a codec against the contract, which docs/contract.md states as eight rules:
//
//	func TestContract(t *testing.T) { codectest.Run(t, myCodec) }
//
// The checks run on the CPU. For a [codec.Accelerated] they also run in the kernel simulator, and on a GPU if there is
// one. All inputs come from fixed seeds.
package codectest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/dev/gputest"
	"github.com/gosz/gosz/internal/frame"
)

// Run checks c with the given settings, each written "key=value".
func Run(t *testing.T, c codec.Codec, settings ...string) {
	t.Helper()
	s := Suite{Codec: c, Options: codec.Options{}}
	for _, setting := range settings {
		require.NoError(t, s.Options.Set(setting))
	}
	s.Run(t)
}

// A Suite is the contract for one codec with one set of options.
type Suite struct {
	Codec   codec.Codec
	Options codec.Options
}

// Run runs each check as a subtest.
func (s Suite) Run(t *testing.T) {
	t.Helper()
	info := s.Codec.Info()
	require.NoError(t, info.Check())
	require.NotEmpty(t, info.Summary, "the codec has no summary")
	for _, option := range info.Options {
		require.NotEmpty(t, option.Help, "option %s has no help", option.Name)
	}

	t.Run("cpu", func(t *testing.T) {
		s.common(t, host{s})
		t.Run("thread count", s.checkThreadCount)
		t.Run("plain twins", s.checkPlainTwins)
		t.Run("mask cost", s.checkMaskCost)
		t.Run("compressing twice", s.checkTwice)
		t.Run("modes", func(t *testing.T) { s.checkModes(t, nil) })
		t.Run("types", func(t *testing.T) { s.checkTypes(t, nil) })
		t.Run("totals", func(t *testing.T) { s.checkTotals(t, nil) })
	})
	if _, ok := s.Codec.(codec.Accelerated); !ok {
		return
	}
	gputest.Each(t, func(t *testing.T, d *gpu.Device) {
		before := d.Allocated()
		on := device{s, d}
		s.common(t, on)
		t.Run("relative bound", on.checkRelative)
		t.Run("short buffer", on.checkShortBuffer)
		t.Run("reuse", on.checkReuse)
		t.Run("modes", func(t *testing.T) { s.checkModes(t, d) })
		t.Run("types", func(t *testing.T) { s.checkTypes(t, d) })
		t.Run("totals", func(t *testing.T) { s.checkTotals(t, d) })
		t.Run("batch", on.checkBatch)
		t.Run("huge array", on.checkHuge)
		require.Equal(t, before, d.Allocated(), "device memory leaked")
	})
}

// A backend makes and reads frames. It must be safe for concurrent use.
type backend interface {
	encode(src codec.Array, p codec.Params) ([]byte, error)
	decode(dst codec.Array, frame []byte) error
}

func (s Suite) common(t *testing.T, b backend) {
	each := func(inputs []input) func(*testing.T) {
		return func(t *testing.T) {
			for _, in := range inputs {
				t.Run(in.name, func(t *testing.T) { s.roundTrip(t, b, in) })
			}
		}
	}
	t.Run("hard values", each(hardValues()))
	t.Run("special values", each(specialValues()))
	t.Run("shapes", each(shapes()))
	t.Run("random", each(randomInputs(24)))
	t.Run("damage", func(t *testing.T) { s.checkDamage(t, b) })
	t.Run("goroutines", func(t *testing.T) { s.checkGoroutines(t, b) })
}

// RoundTrip checks one array of the caller's on the CPU, and on device unless that is nil. It returns the frame's size.
func (s Suite) RoundTrip(t *testing.T, d *gpu.Device, a codec.Array, bound float64, fills []float64) int {
	t.Helper()
	var b backend = host{s}
	if d != nil {
		b = device{s, d}
	}
	frame, _ := s.roundTrip(t, b, input{array: a, bound: bound, fills: fills})
	return len(frame)
}

// roundTrip checks all that the rules say of one call each way.
func (s Suite) roundTrip(t *testing.T, b backend, in input) ([]byte, codec.Array) {
	t.Helper()
	original := bytes.Clone(in.array.Data)
	frame, err := b.encode(in.array, in.params())
	require.NoError(t, err)
	requireSameBytes(t, original, in.array.Data, "the input was modified")
	require.LessOrEqual(t, len(frame), codec.MaxFrameSize(in.array.Type, in.array.Shape),
		"the frame exceeds the worst case")

	decoded := dirtyLike(in.array)
	require.NoError(t, b.decode(decoded, frame))
	require.NoError(t, CheckValues(in.array, decoded, in.bound, in.fills))

	if _, onDevice := b.(device); onDevice {
		cpu := host{s}
		twin, err := cpu.encode(in.array, in.params())
		require.NoError(t, err)
		requireSameBytes(t, twin, frame, "the device's frame is not the CPU's")
		twinDecoded := dirtyLike(in.array)
		require.NoError(t, cpu.decode(twinDecoded, frame))
		requireSameBytes(t, twinDecoded.Data, decoded.Data, "the device's values are not the CPU's")
	}
	return frame, decoded
}

const dirt = 0xa5

func dirtyLike(a codec.Array) codec.Array {
	return codec.Array{Type: a.Type, Shape: a.Shape, Data: bytes.Repeat([]byte{dirt}, len(a.Data))}
}

// requireSameBytes reports the first difference alone, since the slices can be very long.
func requireSameBytes(t *testing.T, want, got []byte, message string) {
	t.Helper()
	if bytes.Equal(want, got) {
		return
	}
	at := 0
	for at < min(len(want), len(got)) && want[at] == got[at] {
		at++
	}
	t.Fatalf("%s: %d bytes against %d, and from byte %d, %x against %x",
		message, len(got), len(want), at, got[at:min(at+16, len(got))], want[at:min(at+16, len(want))])
}

type host struct{ Suite }

func (h host) encode(src codec.Array, p codec.Params) ([]byte, error) {
	p.Options = h.Options
	return frame.EncodeBy(nil, h.Codec, src, p)
}

func (h host) decode(dst codec.Array, data []byte) error {
	return frame.Decode(dst, data, frame.Only(h.Codec))
}
